# Read after the project's own makefile, to learn its values. ecc puts the names of the variables before this text.

ecc_flags := $(if $(IS_DEP),$(filter-out -Werror,$(ERLC_OPTS)),$(if $(ECC_IS_TEST),$(TEST_ERLC_OPTS),$(ERLC_OPTS)))
ecc_app_file := $(call app_file,@ID@,@MODULES@)
$(foreach name,$(ecc_names),$(info @ecc $(name))$(info $($(name))))
$(info @ecc end)

# Before any goal, make brings the included files up to date, which fetches dependencies and generates sources.
# With this shell every recipe but ecc's own does nothing.
override SHELL := true

.PHONY: ecc-question
ecc-question: override SHELL := /bin/sh
ecc-question:
	@printf '%s\0' erlc $(ecc_flags) > "$$ECC_ANSWERS/flags"
	@printf '%s\0' erlc $(YRL_ERLC_OPTS) > "$$ECC_ANSWERS/grammar-flags"
	@env -0 > "$$ECC_ANSWERS/environment"
