//! The clocks, the calendar of the local time zone, and sleeping.

use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use term::{Atom, BigInt, Term, atom};

use super::{OrBadarg, Outcome, Table};

/// Counts the calls of [`wake`].
static ALARM: (Mutex<u64>, Condvar) = (Mutex::new(0), Condvar::new());

/// Ends any `timer:sleep/1`.
pub fn wake() {
    *ALARM.0.lock().unwrap_or_else(PoisonError::into_inner) += 1;
    ALARM.1.notify_all();
}

/// When the monotonic clock was at zero, by itself and since 1970.
static START: LazyLock<(Instant, Duration)> = LazyLock::new(|| (Instant::now(), since_1970()));

pub(super) fn register(table: &mut Table) {
    for name in ["system_time", "os:system_time"] {
        table.add(name, &[0, 1], |unit| in_unit(since_1970(), unit.first()));
    }
    for name in ["now", "timestamp", "os:timestamp"] {
        table.add(name, &[0], |_| {
            let now = since_1970();
            let (seconds, micros) = (now.as_secs(), now.subsec_micros());
            Ok(Term::tuple([(seconds / 1_000_000).into(), (seconds % 1_000_000).into(), micros.into()]))
        });
    }
    for name in ["monotonic_time", "os:perf_counter"] {
        table.add(name, &[0, 1], |unit| in_unit(START.0.elapsed(), unit.first()));
    }
    table.add("time_offset", &[0, 1], |unit| in_unit(START.1, unit.first()));
    table.add("erts_internal:time_unit", &[0], |_| Ok(1_000_000_000.into()));

    table.add("date", &[0], |_| Ok(date(now(TimeZone::system()))));
    table.add("time", &[0], |_| Ok(time(now(TimeZone::system()))));
    for name in ["localtime", "calendar:local_time"] {
        table.add(name, &[0], |_| Ok(date_and_time(now(TimeZone::system()))));
    }
    for name in ["universaltime", "calendar:universal_time"] {
        table.add(name, &[0], |_| Ok(date_and_time(now(TimeZone::UTC))));
    }
    table.add("universaltime_to_localtime", &[1], |time| Ok(in_zone(from_universal(&time[0])?, TimeZone::system())));
    table.add("universaltime_to_posixtime", &[1], |time| Ok(from_universal(&time[0])?.as_second().into()));
    table.add("posixtime_to_universaltime", &[1], |seconds| {
        Ok(in_zone(seconds[0].as_i64().and_then(|it| Timestamp::from_second(it).ok()).or_badarg()?, TimeZone::UTC))
    });
    table.add("localtime_to_universaltime", &[1, 2], to_universal);

    table.add("timer:sleep", &[1], |time| {
        let millis = time[0].as_i64().and_then(|millis| u64::try_from(millis).ok());
        let millis = millis.or((time[0] == Atom::INFINITY.into()).then_some(u64::MAX));
        let millis = millis.ok_or(super::Raised(atom!("timeout_value").into()))?;
        let calls = ALARM.0.lock().unwrap_or_else(PoisonError::into_inner);
        let before = *calls;
        drop(ALARM.1.wait_timeout_while(calls, Duration::from_millis(millis), |calls| *calls == before));
        Ok(Atom::OK.into())
    });
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn in_unit(time: Duration, unit: Option<&Term>) -> Outcome {
    let per_second = match unit {
        Some(&Term::Integer(parts @ 1..)) => parts,
        _ => match unit.map_or(Some("native"), |unit| Some(unit.as_atom()?.as_str())).or_badarg()? {
            "second" | "seconds" => 1,
            "millisecond" | "milli_seconds" => 1_000,
            "microsecond" | "micro_seconds" => 1_000_000,
            "nanosecond" | "nano_seconds" | "native" | "perf_counter" => 1_000_000_000,
            _ => return None.or_badarg(),
        },
    };
    Ok((BigInt::from(time.as_nanos()) * per_second / 1_000_000_000_i64).into())
}

fn now(zone: TimeZone) -> DateTime {
    zone.to_datetime(Timestamp::now())
}

fn date(at: DateTime) -> Term {
    Term::tuple([at.year().into(), at.month().into(), at.day().into()].map(Term::Integer))
}

fn time(at: DateTime) -> Term {
    Term::tuple([at.hour(), at.minute(), at.second()].map(|part| Term::Integer(part.into())))
}

fn date_and_time(at: DateTime) -> Term {
    Term::tuple([date(at), time(at)])
}

pub(super) fn in_zone(at: Timestamp, zone: TimeZone) -> Term {
    date_and_time(zone.to_datetime(at))
}

fn read(term: &Term) -> Option<DateTime> {
    let [date, time] = term.as_tuple()? else { return None };
    let ([year, month, day], [hour, minute, second]) = (date.as_tuple()?, time.as_tuple()?) else { return None };
    let small = |part: &Term| i8::try_from(part.as_i64()?).ok();
    let year = year.as_i64()?.try_into().ok()?;
    DateTime::new(year, small(month)?, small(day)?, small(hour)?, small(minute)?, small(second)?, 0).ok()
}

fn from_universal(term: &Term) -> Outcome<Timestamp> {
    read(term).and_then(|at| TimeZone::UTC.to_timestamp(at).ok()).or_badarg()
}

/// The second argument tells whether it is summer time, which decides the hour that comes twice or never.
fn to_universal(arguments: &[Term]) -> Outcome {
    let (local, is_summer) = (read(&arguments[0]).or_badarg()?, arguments.get(1) == Some(&true.into()));
    let offset = match TimeZone::system().to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
            if is_summer {
                before.max(after)
            } else {
                before.min(after)
            }
        }
    };
    Ok(in_zone(offset.to_timestamp(local).ok().or_badarg()?, TimeZone::UTC))
}
