"""Small rebar3 projects, each decided by a seed: umbrellas, profiles, overrides, folders, dependencies and scripts."""

import random
from dataclasses import dataclass, field

# Stands for the commit that the project is at. With any other, `rebar3 as` would fetch its locked dependencies again.
COMMIT = "@COMMIT@"
PROFILES = ["test", "prod", "site"]
FLAGS = ["debug_info", "no_debug_info", "{debug_info, {erl_abstract_code, none}}", "warn_export_vars", "deterministic",
         "nowarn_unused_vars", "export_all", '{i, "shared"}', "no_line_info"]
PATTERNS = [r"^[[:digit:]]+\\.", "^R1", "(?i)LINUX|darwin", r"^(?!1)\\d+", "win32", "-pc-", r"\\A2[0-6]"]
VERSIONS = ['"1.2.3"', '"1.2.3"', '<<"2.0">>', "git", '"semver"', "{git, short}", "{git, long}", '{file, "VERSION"}',
            '{cmd, "echo 7.$((1 + 1))"}']
HISTORIES = [["commit"], ["commit", "v1.0"], ["commit", "commit", "v1.0", "commit"], ["commit", "release/2.1"],
             ["commit", "0.9", "commit", "v2", "commit", "commit"]]
TRANSFORM = """-export([parse_transform/2]).
parse_transform([File, Module | Rest], _) -> [File, Module, {attribute, 1, transformed, ?MODULE} | Rest]."""
GRAMMARS = {"yrl": "Nonterminals top. Terminals word. Rootsymbol top. top -> word : ok.\n",
            "xrl": "Definitions.\nRules.\n[a-z] : {token, {word, TokenLine}}.\nErlang code.\n"}


@dataclass
class Project:
    """What to write and how to build it. `history` is a list of commits and tags."""

    name: str
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    profiles: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)


def listed(terms: list[str]) -> str:
    return f"[{', '.join(terms)}]"


def pairs(entries: dict[str, str]) -> list[str]:
    return [f"{{{key}, {value}}}" for key, value in entries.items()]


def source(name: str) -> str:
    return f'{{git, "file:///nowhere/{name}.git", {{ref, "{COMMIT}"}}}}'


class Generator:
    """Every name has the seed in it, so that one VM can build many projects."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.count = 0
        self.apps = [f"app{seed}{letter}" for letter in "abc"[: self.random.randint(1, 3)]]
        self.deps = [f"dep{seed}{letter}" for letter in "abcd"[: self.random.randint(0, 4)]]
        # rebar3 crashes on a folder with options in an application that has no .app.src.
        self.has_finished_apps = self.chance(20)
        self.project = Project(self.random.choice([self.apps[0], "project"]))

    def chance(self, percent: int) -> bool:
        return self.random.randrange(100) < percent

    def some(self, choices: list[str], most: int) -> list[str]:
        return self.random.sample(choices, self.random.randint(0, min(most, len(choices))))

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.seed}_{self.count}"

    def erl_opts(self) -> str:
        def define() -> str:
            name, value = self.fresh("m"), self.random.choice(["", ", 1", ', "text"'])
            tag = f'platform_define, "{self.random.choice(PATTERNS)}"' if self.chance(30) else "d"
            return f"{{{tag}, {name}{value}}}"

        options = [define() for _ in range(self.random.randint(0, 2))] + self.some(FLAGS, 3)
        options += ['{src_dirs, ["src", "more"]}'] * self.chance(4) + ['{extra_src_dirs, ["bench"]}'] * self.chance(3)
        self.random.shuffle(options)
        return listed(options)

    def folders(self, names: list[str]) -> list[str]:
        spellings = ['"{}"', '"{}"', '"./{}/"', '{{"{}", [{{recursive, false}}]}}', '{{"{}", [recursive]}}']
        return [self.random.choice(spellings[: 3 if self.has_finished_apps else 5]).format(name) for name in names]

    def dependencies(self, pool: list[str]) -> str:
        spellings = ["{{{0}, {1}}}", '{{{0}, ".*", {1}}}']
        return listed([self.random.choice(spellings).format(name, source(name)) for name in self.some(pool, 3)])

    def entries(self, pool: list[str]) -> dict[str, str]:
        """Those that may also be in a profile or an override."""
        possible = [
            (65, "erl_opts", self.erl_opts()),
            (20, "src_dirs", listed(self.folders(["src", *self.some(["more", "absent", "src/deep"], 2)]))),
            (15, "extra_src_dirs", listed(self.folders(self.some(["test", "bench"], 2)))),
            (8, "erlc_compiler", "[{recursive, false}]"),
            (10, "defines", f'["{self.fresh("d")}"]'),
            (45, "deps", self.dependencies(pool)),
        ]
        return {key: value for percent, key, value in possible if self.chance(percent)}

    def override(self, pool: list[str]) -> str:
        action = self.random.choice(["override", "add", "del"])
        target = self.random.choice(["", *(f"{name}, " for name in self.apps + self.deps)])
        entries = self.entries(pool)
        if not target or self.chance(70):
            entries.pop("deps", None)
        if action == "del":
            entries = {"erl_opts": listed(self.random.sample(FLAGS, 4))}
            entries |= {"deps": listed([self.random.choice(pool)])} if pool and self.chance(40) else {}
        return f"{{{action}, {target}{listed(pairs(entries))}}}"

    def config(self, pool: list[str]) -> dict[str, str]:
        entries = self.entries(pool)
        if self.chance(55):
            profiles = {name: listed(pairs(self.entries(pool))) for name in self.some(PROFILES, 3)}
            entries["profiles"] = listed(pairs(profiles))
        if self.chance(35):
            entries["overrides"] = listed([self.override(pool) for _ in range(self.random.randint(1, 3))])
        return entries

    def write_config(self, path: str, entries: dict[str, str], pool: list[str]) -> None:
        self.project.files[path] = "".join(f"{pair}.\n" for pair in pairs(entries))
        if self.chance(6):
            self.project.files[f"{path}.script"] = (
                "IsRebar3 = erlang:function_exported(rebar3, main, 1).\n"
                f"Own = {{d, {self.fresh('s')}, {{IsRebar3, filename:basename(SCRIPT), os:getenv(\"MODE\")}}}},\n"
                "lists:keystore(erl_opts, 1, CONFIG, {erl_opts, [Own | proplists:get_value(erl_opts, CONFIG, [])]}).\n"
            )
        if self.chance(15):
            locks = [f'{{<<"{name}">>, {source(name)}, {self.random.choice("001")}}}' for name in self.some(pool, 3)]
            form = self.random.choice(["{}.\n", '{{"1.2.0", {}}}.\n[].\n'])
            self.project.files[path.rpartition("/")[0] + "/rebar.lock"] = form.format(listed(sorted(locks)))

    def module(self, folder: str, body: str = "", prefix: str = "m") -> str:
        name = self.fresh(prefix)
        self.project.files[f"{folder}/{name}.erl"] = (
            f"-module({name}).\n-ifdef(TEST).\n-tested(true).\n-endif.\n-file_name(?FILE).\n{body}\n"
        )
        return name

    def application(self, folder: str, name: str, entries: dict[str, str], earlier: list[str]) -> None:
        """Writes the sources, and may add to the entries of the application's config."""
        files = self.project.files
        files[f"{folder}/include/{name}.hrl"] = f"-header({name}).\n"
        files[f"{folder}/src/{name}_own.hrl"] = "-header(own).\n"
        attributes = [f'-include("{name}.hrl").', f'-include("{name}_own.hrl").']
        attributes += [f'-include_lib("{other}/include/{other}.hrl").' for other in [name, *earlier]]
        if self.chance(15):
            attributes.append(f"-behaviour({self.module(f'{folder}/src', '-callback f() -> ok.')}).")
        if self.chance(12):
            transform = self.module(f"{folder}/src", TRANSFORM)
            if self.chance(50) and folder != ".":
                entries["erl_opts"] = f"[{{parse_transform, {transform}}}]"
                entries["erl_first_files"] = f'["src/{self.module(f"{folder}/src")}.erl"]'
            else:
                attributes.append(f"-compile({{parse_transform, {transform}}}).")
        main = self.module(f"{folder}/src", "\n".join(self.some(attributes, 3)))
        for inner in self.some(["src/deep", "more", "more/deep", "test", "test/deep", "bench", "src/.hidden"], 3):
            self.module(f"{folder}/{inner}", "\n".join(self.some(attributes[:2], 1)))
        files |= {f"{folder}/{path}": "data\n" for path in self.some(["priv/data", "test/x_data/data", "ebin/data"], 1)}
        if self.chance(4):
            extension = self.random.choice(list(GRAMMARS))
            grammar = self.fresh("generated_")
            files[f"{folder}/src/{grammar}.{extension}"] = GRAMMARS[extension]
            if self.chance(40):
                key, module = ("parserfile", f"{grammar}_parser") if extension == "yrl" else ("scannerfile", grammar)
                entries[f"{extension}_opts"] = f'[{{{key}, "{folder}/src/{module}.erl"}}]'
        self.resource(folder, name, main, earlier)

    def resource(self, folder: str, name: str, main: str, earlier: list[str]) -> None:
        optional = ['{description, "A"}', "{registered, [r]}", "{modules, [old]}", "{env, [{k, #{a => 1.5}}]}"]
        entries = [*self.some(optional, 3), f"{{applications, {listed(['kernel', *self.some(earlier, 1)])}}}"]
        if name in self.apps and self.has_finished_apps and self.chance(40):
            modules = listed([main] + ["lost"] * self.chance(15))
            self.project.files[f"{folder}/ebin/{name}.app"] = f'{{application, {name}, [{{vsn, "9"}}, {{modules, {modules}}}]}}.'
            return
        entries.insert(self.random.randint(0, len(entries)), f"{{vsn, {self.random.choice(VERSIONS)}}}")
        self.project.files[f"{folder}/VERSION"] = " 4.5\n"
        self.project.files[f"{folder}/src/{name}.app.src"] = f"{{application, {name}, {listed(entries)}}}.\n"
        if self.chance(5):
            self.project.files[f"{folder}/src/{name}.app.src.script"] = (
                "[{application, Name, Entries}] = CONFIG, {application, Name, [{id, \"scripted\"} | Entries]}.\n"
            )

    def invocation(self, top: dict[str, str]) -> None:
        """How the project is built, and the entries that only its own config has."""
        project = self.project
        project.profiles = self.some(PROFILES, 2)
        project.history = self.random.choice(HISTORIES) if self.chance(25) else []
        variables = [
            (15, "REBAR_PROFILE", self.random.choice(PROFILES)), (5, "REBAR_BASE_DIR", "elsewhere"),
            (5, "REBAR_CONFIG", "other.config"), (8, "REBAR_GLOBAL_CONFIG_DIR", "home"), (30, "MODE", "fast"),
            (5, "ERL_COMPILER_OPTIONS", "[{d, outside}]"),
        ]
        project.variables = {name: value for percent, name, value in variables if self.chance(percent)}
        project.files["./home/.config/rebar3/rebar.config"] = f"{{erl_opts, {self.erl_opts()}}}.\n"
        project.files["./site.vars"] = '{env, [{port, 80}]}.\n{vsn, "0"}.\n{id, "site"}.\n'
        entries = [
            (6, "base_dir", '"out"'), (4, "deps_dir", '"code"'), (4, "checkouts_dir", '"local"'),
            (4, "checkouts_out_dir", '"lib"'), (8, "app_vars_file", '"site.vars"'), (4, "validate_app_modules", "false"),
            (6, "minimum_otp_vsn", self.random.choice(['"R16B03"', '"24.1"', '"27"', '"99"'])),
            (3, "blacklisted_otp_vsns", self.random.choice(['["^1"]', '["^1", "^[2-9]"]'])),
            (4, "artifacts", f'["{self.random.choice(["{{profile_dir}}/", ""])}lib/{self.apps[0]}/ebin/{self.apps[0]}.app"]'),
        ]
        top |= {key: value for percent, key, value in entries if self.chance(percent)}

    def fetch(self, top: dict[str, str]) -> None:
        """Puts each dependency wherever rebar3 may look for it, with other contents in each place."""
        project = self.project
        def folder(key: str, default: str) -> str:
            return top.get(key, default).strip('"')

        base = project.variables.get("REBAR_BASE_DIR", folder("base_dir", "_build"))
        first = [name for name in [project.variables.get("REBAR_PROFILE", "")] if name and name not in project.profiles]
        profile = "+".join(first + project.profiles) or "default"
        for position, name in enumerate(self.deps):
            places = [f"{base}/{each}/{folder('deps_dir', 'lib')}" for each in dict.fromkeys(["default", profile])]
            for place in [folder("checkouts_dir", "_checkouts")] if self.chance(35) else places:
                entries = self.config(self.deps[:position])
                self.application(f"./{place}/{name}", name, entries, [])
                self.write_config(f"./{place}/{name}/rebar.config", entries, self.deps[:position])

    def generate(self) -> Project:
        top = self.config(self.deps)
        self.invocation(top)
        is_single = len(self.apps) == 1 and self.chance(80)
        homes = self.random.choice([["apps"], ["apps", "lib"], ["services", "tools"]])
        if "services" in homes:
            top["project_app_dirs"] = '["{services,tools}/*", "."]'
        for position, name in enumerate(self.apps):
            if position == 0 and (is_single or self.chance(15)):
                self.application(".", name, top, [])
                continue
            folder = f"./{self.random.choice(homes)}/{name if self.chance(85) else self.fresh('folder')}"
            entries = self.config(self.deps) if self.chance(70) else {}
            self.application(folder, name, entries, self.apps[:position])
            if entries:
                self.write_config(f"{folder}/rebar.config", entries, self.deps)
        if len(self.apps) > 1 and self.chance(8):
            top["excluded_apps"] = f"[{self.apps[-1]}]"
        for inner in self.some(["test", "test/deep", "bench"], 2):
            self.module(f"./{inner}")
        self.write_config(f"./{self.project.variables.get('REBAR_CONFIG', 'rebar.config')}", top, self.deps)
        self.fetch(top)
        return self.project
