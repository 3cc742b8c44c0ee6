//! Writing files and reading them back, without an OTP.

use beam_lib::code::{Function, Label, Module, NativeRecord, Opcode, Operand, Register, RegisterType};
use beam_lib::{AssembleError, AssembleOptions, Beam, ChunkId, Error, Key, assemble, build_module};
use term::{Atom, BigInt, FunctionName, Release, Term, atom, external};

const X0: Operand = Operand::Register(Register::X(0));

/// A module with one function, which moves each operand that `operands` makes to `x0`.
fn module_moving(operands: impl FnOnce(&mut Function) -> Vec<Operand>) -> Module {
    let name = FunctionName::new(atom!("f"), 0);
    let mut function = Function::new(name);
    function.push(Opcode::Label, [Operand::Label(Label(1))]);
    function.push(Opcode::Line, [Operand::Line(Some((atom!("other.hrl"), 70_000)))]);
    function.push(Opcode::FuncInfo, [Operand::Atom(atom!("m")), Operand::Atom(name.name), Operand::Unsigned(0)]);
    function.push(Opcode::Label, [Operand::Label(Label(2))]);
    operands(&mut function).into_iter().for_each(|operand| function.push(Opcode::Move, [operand, X0]));
    function.push(Opcode::Return, []);
    (function.entry, function.label_count) = (Label(2), 2);
    Module { name: atom!("m"), exports: vec![name], functions: vec![function], records: Vec::new() }
}

fn assembled(module: &Module, release: Release) -> Result<Beam<'static>, AssembleError> {
    let mut options = AssembleOptions::default();
    options.release = release;
    Ok(Beam::from_bytes(assemble(module, &options)?).unwrap())
}

fn tuple<const N: usize>(tag: &str, fields: [Term; N]) -> Term {
    Term::tuple([Atom::new(tag).into()].into_iter().chain(fields))
}

#[test]
fn integers_on_both_sides_of_every_power_of_two_read_back() {
    let module = module_moving(|function| {
        let edges = (0..140_u32).flat_map(|bits| [-1, 0].map(|offset| (BigInt::from(1) << bits) + offset));
        let operand = |value: BigInt| match Term::from(value) {
            Term::Integer(small) => Operand::Integer(small),
            big => Operand::Literal(function.add_literal(big)),
        };
        edges.flat_map(|edge: BigInt| [-&edge - 1, edge]).map(operand).collect()
    });
    assert_eq!(assembled(&module, Release::Otp29).unwrap().disassemble().unwrap().module, module);
}

#[test]
fn types_literals_and_records_read_back_in_every_release() {
    let mut module = module_moving(|function| {
        let byte = RegisterType { kinds: RegisterType::INTEGER, min: Some(0), max: Some(255), unit: 1, listed: None };
        let binary = RegisterType { kinds: RegisterType::BITSTRING, min: None, max: None, unit: 8, listed: None };
        let typed = [byte, binary].map(|ty| Operand::Typed(Register::Y(900), function.add_type(ty)));
        vec![typed[0], typed[1], Operand::Literal(function.add_literal(Term::string("text")))]
    });
    let fields = vec![(atom!("a"), None), (atom!("b"), Some(0.into())), (atom!("c"), Some(1.5.into()))];
    module.records.push(NativeRecord { name: atom!("r"), exported: true, fields });
    for release in [Release::Otp27, Release::Otp28, Release::Otp29] {
        assert_eq!(assembled(&module, release).unwrap().disassemble().unwrap().module, module);
    }
}

#[test]
fn equal_literals_are_stored_once_and_zeros_keep_their_sign() {
    let values = [0.0, -0.0, 0.0].map(Term::from);
    let module = module_moving(|function| {
        values.iter().map(|value| Operand::Literal(function.add_literal(value.clone()))).collect()
    });
    assert_eq!(assembled(&module, Release::Otp29).unwrap().literals().unwrap(), values[..2]);
}

#[test]
fn atoms_of_more_than_255_bytes_need_otp_28() {
    let long = Atom::new(&"é".repeat(200));
    let module = module_moving(|_| vec![Operand::Atom(long)]);
    assert_eq!(assembled(&module, Release::Otp28).unwrap().atoms().unwrap(), [atom!("m"), atom!("f"), long]);
    assert_eq!(assembled(&module, Release::Otp27).unwrap_err(), AssembleError::AtomTooLong(long));
}

#[test]
fn the_version_is_the_checksum_unless_one_is_given() {
    let module = module_moving(|_| Vec::new());
    let beam = assembled(&module, Release::Otp29).unwrap();
    assert_eq!(beam.version().unwrap(), Term::list([BigInt::from(u128::from_be_bytes(beam.md5().unwrap())).into()]));
    let mut options = AssembleOptions::default();
    options.attributes.push((atom!("vsn"), Term::string("1.0")));
    assert_eq!(Beam::from_bytes(assemble(&module, &options).unwrap()).unwrap().version().unwrap(), Term::string("1.0"));
}

#[test]
fn a_file_of_otp_18_has_latin_1_atoms_and_records_in_two_parts() {
    let attribute = |name: &str, value| tuple("attribute", [3.into(), Atom::new(name).into(), value]);
    let (name, typed_fields) = (Term::from(atom!("r")), Term::list([atom!("typed").into()]));
    let forms = Term::list([
        attribute("record", Term::tuple([name.clone(), Term::Nil])),
        attribute("type", Term::tuple([tuple("record", [name.clone()]), typed_fields.clone(), Term::Nil])),
    ]);
    let abstract_code = external::encode(&tuple("raw_abstract_v1", [forms]));
    let file =
        build_module(&[(ChunkId::LATIN1_ATOMS, &b"\0\0\0\x01\x02m\xE9"[..]), (ChunkId::ABSTRACT_CODE, &abstract_code)]);
    let beam = Beam::from_bytes(file).unwrap();
    assert_eq!(beam.module().as_str(), "mé");
    assert_eq!(
        beam.abstract_code().unwrap(),
        Some(Term::list([attribute("record", Term::tuple([name, typed_fields]))]))
    );
}

#[test]
fn encrypted_debug_information_needs_its_key() {
    let (secret, key) = (tuple("debug_info_v1", [atom!("backend").into(), 7.into()]), Key::new("key").unwrap());
    let chunks =
        [(ChunkId::ATOMS, b"\0\0\0\x01\x01m".to_vec()), (ChunkId::DEBUG_INFO, key.encrypt(&external::encode(&secret)))];
    let beam = Beam::from_bytes(build_module(&chunks)).unwrap();
    assert!(matches!(beam.clone().with_key(Key::new("other").unwrap()).debug_info(), Err(Error::KeyMissingOrInvalid)));
    assert_eq!(beam.with_key(key).debug_info().unwrap(), Some(secret));
}

#[test]
fn a_count_beyond_the_chunk_is_refused_where_the_bytes_end() {
    let file = build_module(&[(ChunkId::ATOMS, &b"\0\0\0\x01\x01m"[..]), (ChunkId::EXPORTS, b"\xFF\xFF\xFF\xFF")]);
    let error = Beam::from_bytes(file).unwrap().exports().unwrap_err();
    assert_eq!(error.to_string(), "invalid contents of chunk ExpT at byte 40");
}
