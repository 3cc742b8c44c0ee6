//! A zlib stream (RFC 1950 and 1951) for a caller that finds its own repeats. It is one block, in a Huffman code that is
//! fitted to the abstract format once and for all, so nothing has to be counted or kept.

/// How far back a repeat may start, and how long it may be.
pub(super) const WINDOW: usize = 1 << 15;
pub(super) const MIN_REPEAT: usize = 3;
pub(super) const MAX_REPEAT: usize = 255;

/// The length of each symbol's code, as a hexadecimal digit: the bytes, the end of the block, the lengths of repeats.
/// They are the best of up to 13 bits for the modules of OTP and of three large projects.
const SYMBOL_LENGTHS: &[u8; 286] = b"\
    7767878888888888888888888888888978999999999998889999aaaaa9aababb\
    b9a9a9abbabbaaaaaca99bbbccccccc6c4766588665867667b66678588bcccad\
    dddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddd\
    dddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddd\
    d89466456555758898aadddddddddd";
const DISTANCE_LENGTHS: &[u8; 30] = b"aaaaaa953345443445455667677878";
const LONGEST_CODE: u32 = 13;
const END_OF_BLOCK: usize = 256;

#[derive(Clone, Copy)]
struct Bits {
    value: u64,
    count: u32,
}

impl Bits {
    const NONE: Bits = Bits { value: 0, count: 0 };

    /// The lowest bits of a number.
    const fn of(value: usize, count: u32) -> Bits {
        Bits { value: value as u64 & ((1 << count) - 1), count }
    }

    /// A Huffman code goes highest bit first.
    const fn code(value: u32, count: u32) -> Bits {
        Bits::of((value.reverse_bits() >> (32 - count)) as usize, count)
    }

    const fn then(self, next: Bits) -> Bits {
        Bits { value: self.value | next.value << self.count, count: self.count + next.count }
    }
}

const fn digit(text: u8) -> u32 {
    (text as char).to_digit(16).expect("a hexadecimal digit")
}

/// The canonical code with these lengths.
const fn codes<const N: usize>(lengths: &[u8; N]) -> [Bits; N] {
    let (mut codes, mut next, mut length) = ([Bits::NONE; N], 0, 1);
    while length < 16 {
        let mut symbol = 0;
        while symbol < N {
            if digit(lengths[symbol]) == length {
                (codes[symbol], next) = (Bits::code(next, length), next + 1);
            }
            symbol += 1;
        }
        (next, length) = (next << 1, length + 1);
    }
    assert!(next == 1 << 16, "the code is complete");
    codes
}

static SYMBOLS: [Bits; 286] = codes(SYMBOL_LENGTHS);
static DISTANCES: [Bits; 30] = codes(DISTANCE_LENGTHS);

/// The bits for each length or distance, less the smallest: the code for its magnitude and its `precision` next bits,
/// then the other bits as they are.
const fn numbers<const N: usize>(codes: &[Bits], precision: u32) -> [Packed; N] {
    let (mut numbers, mut value) = ([Packed(0); N], 0);
    while value < N {
        let others = (value | 1 << precision).ilog2() - precision;
        let bits = codes[((others as usize) << precision) + (value >> others)].then(Bits::of(value, others));
        (numbers[value], value) = (Packed((bits.value as u32) << 8 | bits.count), value + 1);
    }
    numbers
}

/// At most 24 [`Bits`], in a table.
#[derive(Clone, Copy)]
struct Packed(u32);

impl Packed {
    #[inline]
    fn bits(self) -> Bits {
        Bits { value: (self.0 >> 8).into(), count: self.0 & 0xff }
    }
}

static REPEAT_LENGTHS: [Packed; MAX_REPEAT + 1] = numbers(SYMBOLS.split_at(END_OF_BLOCK + 1).1, 2);
static REPEAT_DISTANCES: [Packed; WINDOW] = numbers(&DISTANCES, 1);

/// The size of a few hundred bytes, and their share in the checksum of any stream.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub length: u16,
    plain: u16,
    /// Of each byte times its place.
    weighted: u32,
}

impl Sums {
    /// For constant bytes this compiles to a constant.
    #[inline(always)]
    pub fn of(bytes: &[u8]) -> Sums {
        Sums::default().and(bytes)
    }

    #[inline(always)]
    pub fn and(mut self, bytes: &[u8]) -> Sums {
        for &byte in bytes {
            self.weighted += u32::from(self.length) * u32::from(byte);
            (self.length, self.plain) = (self.length + 1, self.plain + u16::from(byte));
        }
        self
    }
}

/// Adler-32, of bytes that are known only by their [`Sums`].
#[derive(Default)]
pub(super) struct Checksum {
    plain: u64,
    weighted: u128,
}

impl Checksum {
    #[inline(always)]
    pub fn add(&mut self, offset: u32, sums: Sums) {
        self.plain += u64::from(sums.plain);
        self.weighted += u128::from(u64::from(offset) * u64::from(sums.plain) + u64::from(sums.weighted));
    }

    /// Adds bytes whose own offsets start at `offset`.
    pub fn append(&mut self, offset: u32, other: &Checksum) {
        self.plain += other.plain;
        self.weighted += u128::from(offset) * u128::from(other.plain) + other.weighted;
    }

    /// Its value, once it has all of `size` bytes.
    pub fn finish(&self, size: u32) -> u32 {
        const BASE: u128 = 65_521;
        let low = 1 + u128::from(self.plain);
        ((((u128::from(size) * low - self.weighted) % BASE) << 16) | (low % BASE)) as u32
    }
}

pub(super) struct Stream {
    bytes: Vec<u8>,
    /// Less than a byte.
    pending: Bits,
}

impl Stream {
    /// A run of bits that can be [appended](Self::append) to any stream.
    pub fn part() -> Self {
        Stream { bytes: Vec::new(), pending: Bits::NONE }
    }

    pub fn append(&mut self, part: &Stream) {
        let (sevens, rest) = part.bytes.as_chunks::<7>();
        for &[a, b, c, d, e, f, g] in sevens {
            self.put(Bits { value: u64::from_le_bytes([a, b, c, d, e, f, g, 0]), count: 56 });
        }
        rest.iter().for_each(|&byte| self.put(Bits::of(byte.into(), 8)));
        self.put(part.pending);
    }

    /// Starts a stream after `bytes`.
    pub fn after(mut bytes: Vec<u8>) -> Self {
        bytes.extend([0x78, 0x01]);
        let mut stream = Stream { bytes, pending: Bits::NONE };
        let (is_last, has_own_code) = (Bits::of(1, 1), Bits::of(2, 2));
        let counts = Bits::of(SYMBOLS.len() - 257, 5).then(Bits::of(DISTANCES.len() - 1, 5)).then(Bits::of(19 - 4, 4));
        stream.put(is_last.then(has_own_code).then(counts));
        // The code of the lengths: none for the three kinds of run, and four bits for each of the others.
        (0..19).for_each(|symbol| stream.put(Bits::of(if symbol < 3 { 0 } else { 4 }, 3)));
        SYMBOLS.iter().chain(&DISTANCES).for_each(|code| stream.put(Bits::code(code.count, 4)));
        stream
    }

    /// Takes at most 56 bits.
    #[inline(always)]
    fn put(&mut self, bits: Bits) {
        let Bits { value, count } = self.pending.then(bits);
        let end = self.bytes.len() + count as usize / 8;
        self.bytes.extend_from_slice(&value.to_le_bytes());
        self.bytes.truncate(end);
        self.pending = Bits { value: value >> (count & !7), count: count & 7 };
    }

    #[inline(always)]
    pub fn few_bytes(&mut self, at_most_four: &[u8]) {
        self.put(at_most_four.iter().fold(Bits::NONE, |bits, &byte| bits.then(SYMBOLS[usize::from(byte)])));
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        let mut bits = Bits::NONE;
        for &byte in bytes {
            bits = bits.then(SYMBOLS[usize::from(byte)]);
            if bits.count > 56 - LONGEST_CODE {
                self.put(std::mem::replace(&mut bits, Bits::NONE));
            }
        }
        self.put(bits);
    }

    /// A repeat, and at most one byte after it.
    #[inline(always)]
    pub fn repeat(&mut self, length: u32, distance: u32, byte: Option<u8>) {
        let length = REPEAT_LENGTHS[(length as usize - MIN_REPEAT) % REPEAT_LENGTHS.len()].bits();
        let distance = REPEAT_DISTANCES[(distance as usize - 1) % WINDOW].bits();
        self.put(length.then(distance).then(byte.map_or(Bits::NONE, |byte| SYMBOLS[usize::from(byte)])));
    }

    pub fn finish(mut self, checksum: u32) -> Vec<u8> {
        self.put(SYMBOLS[END_OF_BLOCK].then(Bits::of(0, 7)));
        self.bytes.extend(checksum.to_be_bytes());
        self.bytes
    }
}
