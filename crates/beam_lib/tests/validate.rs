//! The validator, on hand-written listings.

use beam_lib::listing::Listing;

/// What the validator says of `f/1` with this body.
fn verdict(body: &str) -> String {
    let text = format!(
        "{{module,m}}. {{exports,[{{f,1}}]}}. {{attributes,[]}}. {{labels,9}}.
         {{function,f,1,2}}. {{label,1}}. {{func_info,{{atom,m}},{{atom,f}},1}}. {{label,2}}. {body}"
    );
    let listing = Listing::from_terms(&consult::str(&text).unwrap()).unwrap();
    let checked = beam_lib::validate(&listing.module).and_then(|()| beam_lib::limits::validate(&listing.module));
    checked.map_or_else(|violation| violation.to_string(), |()| "valid".into())
}

#[track_caller]
fn assert_refused(body: &str, reason: &str) {
    let verdict = verdict(body);
    assert!(verdict.ends_with(reason), "{verdict}");
}

const CALL: &str = "{call_ext,1,{extfunc,m,g,1}}.";
const MATCH: &str = "{test,bs_start_match3,{f,1},1,[{x,0}],{x,0}}.";

#[test]
fn sound_code_passes() {
    let body = format!(
        "{{allocate,1,1}}. {{move,{{x,0}},{{y,0}}}}. {CALL} {{test_heap,2,1}}. {{put_list,{{x,0}},{{y,0}},{{x,0}}}}.
         {{deallocate,1}}. return."
    );
    assert_eq!(verdict(&body), "valid");
}

#[test]
fn a_violation_names_the_function_the_instruction_and_the_cause() {
    assert_eq!(verdict("{move,{x,1},{x,0}}. return."), "function f/1+4: move: {x,1} is not initialised");
}

#[test]
fn a_register_must_be_set_on_every_path_and_survive_each_collection() {
    let one_path = "{test,is_atom,{f,3},[{x,0}]}. {move,nil,{x,1}}. {label,3}. {move,{x,1},{x,0}}. return.";
    assert_refused(one_path, "{x,1} is not initialised");
    assert_refused("{test_heap,2,0}. return.", "{x,0} is not initialised");
    assert_refused("{test_heap,2,2}. return.", "{x,1} is not initialised");
}

#[test]
fn a_loop_is_checked_with_what_its_back_edge_brings() {
    let body = "{move,nil,{x,1}}. {label,3}. {move,{x,1},{x,0}}. {test_heap,0,1}. {jump,{f,3}}.";
    assert_refused(body, "{x,1} is not initialised");
}

#[test]
fn an_empty_mailbox_is_unlocked_at_once() {
    let receive = |empty| format!("{{loop_rec,{{f,3}},{{x,0}}}}. remove_message. return. {{label,3}}. {empty} return.");
    assert_eq!(verdict(&receive("timeout. {move,nil,{x,0}}.")), "valid");
    assert_refused(&receive("{move,nil,{x,0}}. timeout."), "which unlock the mailbox");
}

#[test]
fn frames_are_initialised_and_balanced() {
    assert_refused(&format!("{{allocate,1,1}}. {CALL} {{deallocate,1}}. return."), "{y,0} is not initialised");
    assert_refused(&format!("{CALL} return."), "of one size on every path");
    assert_refused("{allocate,1,1}. {deallocate,2}. return.", "the stack frame has 1 slots");
    assert_refused("{allocate,0,1}. return.", "a stack frame is still allocated");
    assert_refused("{allocate,1,1}. {move,nil,{y,1}}. return.", "{y,1} does not exist");
}

#[test]
fn a_try_is_ended_before_its_frame_goes() {
    let body = "{allocate,1,1}. {'try',{y,0},{f,3}}. {deallocate,1}. return.
                {label,3}. {try_case,{y,0}}. {deallocate,1}. return.";
    assert_refused(body, "{y,0} holds the tag of a try or catch");
}

#[test]
fn terms_fit_in_what_is_reserved() {
    assert_refused("{test_heap,2,1}. {put_tuple2,{x,0},{list,[{x,0},nil]}}. return.", "too little heap is reserved");
    let collected = "{test_heap,2,1}. {gc_bif,abs,{f,0},1,[{x,0}],{x,0}}. {put_list,{x,0},nil,{x,0}}. return.";
    assert_refused(collected, "too little heap is reserved");
}

#[test]
fn a_match_context_has_one_holder() {
    assert_refused(&format!("{MATCH} return."), "would get a second holder");
    assert_refused(&format!("{MATCH} {{call_ext_only,1,{{extfunc,m,g,1}}}}."), "would get a second holder");
    assert_refused("{bs_get_tail,{x,0},{x,0},1}. return.", "{x,0} does not hold a match context");
}

#[test]
fn control_stays_within_the_function() {
    assert_refused("{move,nil,{x,0}}.", "control runs past the end of the function");
}

#[test]
fn operands_stay_within_what_every_vm_handles() {
    assert_refused("{fconv,{x,0},{fr,128}}. return.", "the JITs have 128 float registers");
    let update = "{test_heap,513,1}. {update_record,{atom,copy},512,{x,0},{x,0},{list,[1,nil]}}. return.";
    assert_refused(update, "a tuple of 512 elements or more");
    let matching = |commands: &str| format!("{MATCH} {{bs_match,{{f,1}},{{x,0}},{{commands,[{commands}]}}}}. if_end.");
    assert_eq!(verdict(&matching("{ensure_at_least,31,1},{'=:=',nil,31,1}")), "valid");
    assert_refused(&matching("{ensure_at_least,32,1},{'=:=',nil,32,1}"), "at most 31 bits at a time");
    assert_refused(&matching(&["{skip,1}"; 65].join(",")), "across this many commands");
    let mixed = "{select_val,{x,0},{f,1},{list,[{atom,a},{f,1},{integer,1},{f,1}]}}.";
    assert_refused(mixed, "all atoms or all integers");
    let max = "{bif,max,{f,0},[{x,0},nil],{x,0}}. return.";
    assert_refused(max, "may overwrite its last word");
    assert_eq!(verdict(&format!("{{test_heap,1,1}}. {max}")), "valid");
    let byte = "{bs_create_bin,{f,1},0,1,1,{x,0},{list,[{atom,integer},0,1,nil,{x,0},{integer,8}]}}. return.";
    assert_refused(byte, "if its label is 9");
}

#[test]
fn no_range_test_is_offered_that_the_jit_gets_wrong() {
    let range = |before: &str, subject: &str, low: i64, high: i64| {
        format!(
            "{before} {{test,is_ge,{{f,1}},[{subject},{{integer,{low}}}]}}.
             {{test,is_ge,{{f,1}},[{{integer,{high}}},{subject}]}}. return."
        )
    };
    let typed = "{tr,{x,0},{t_integer,any}}";
    assert_eq!(verdict(&range("", typed, 0, (1 << 27) - 1)), "valid");
    assert_refused(&range("", typed, -1, (1 << 27) - 1), "bounds this wide");
    assert_eq!(verdict(&range("", "{x,0}", 0, 1 << 40)), "valid");
    assert_eq!(verdict(&range("{test,is_integer,{f,1},[{x,0}]}.", typed, 0, 1 << 40)), "valid");
    assert_refused(&range("", "{x,0}", 2, 1), "as if their bounds ascended");
}

#[test]
fn code_can_be_assembled_again_by_otp() {
    let stacked = "{allocate,1,1}. {move,{x,0},{y,0}}. {call_fun2,{atom,unsafe},0,{y,0}}. {deallocate,1}. return.";
    assert_refused(stacked, "only a fun in an X register");
    let unplaced = "{allocate,1,1}. {'try',{y,0},{f,3}}. {badrecord,{x,0}}. {label,3}. {try_case,{y,0}}. if_end.";
    assert_refused(unplaced, "shares it across a try");
}
