//! Dates, which are nanoseconds since 1970, as people read and write them.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan, ZonedDateTime};

const SECOND: i64 = 1_000_000_000;
/// A larger number of seconds is a date, and a smaller one counts from the start.
const LEAST_EPOCH: f64 = 1e8;

fn local(date: i64) -> ZonedDateTime {
    Timestamp::from_nanosecond(date.into())
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system())
}

/// `2026-03-14 03:12:07.120 CET`
pub(crate) fn in_full(date: i64) -> String {
    local(date).strftime("%F %T%.3f %Z").to_string()
}

/// `03:12:07.120`, after the day if that is not the day of `beside`.
pub(crate) fn beside(date: i64, beside: i64) -> String {
    let is_same_day = local(date).date() == local(beside).date();
    local(date).strftime(if is_same_day { "%T%.3f" } else { "%F %T%.3f" }).to_string()
}

/// `2026-03-14T02-12-07Z`
pub(super) fn for_name(date: i64) -> String {
    local(date).timestamp().strftime("%FT%H-%M-%SZ").to_string()
}

/// `0.25 s`, `3 min 5 s` or `2 h 10 min`.
pub(crate) fn length(nanoseconds: i64) -> String {
    match nanoseconds / SECOND {
        ..60 => format!("{:.2} s", nanoseconds as f64 / 1e9),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// A point of a record, as a user names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NamedTime {
    Tick(u64),
    /// With how long the time lasts that was named: a whole minute, or no time.
    Date(i64, i64),
    TimeOfDay(Time, i64),
    AfterStart(i64),
    BeforeEnd(i64),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "write `03:12`, `2026-03-14 03:12:07.5`, seconds from the start (`90`) or the end (`-30`), \
     seconds since 1970, or `tick:1200`"
)]
pub(crate) struct NotATime;

impl std::str::FromStr for NamedTime {
    type Err = NotATime;

    fn from_str(text: &str) -> Result<Self, NotATime> {
        let text = text.trim();
        if let Some(tick) = text.strip_prefix("tick:") {
            return tick.trim().parse().map(Self::Tick).map_err(|_| NotATime);
        }
        if let Ok(seconds) = text.trim_end_matches('s').parse::<f64>() {
            let nanoseconds = (seconds.abs() * 1e9) as i64;
            return match seconds {
                _ if !seconds.is_finite() => Err(NotATime),
                _ if text.starts_with('-') => Ok(Self::BeforeEnd(nanoseconds)),
                ..LEAST_EPOCH => Ok(Self::AfterStart(nanoseconds)),
                _ => Ok(Self::Date(nanoseconds, 0)),
            };
        }
        // The name of the local zone may follow, as it does in what `bt` prints.
        let bare = text.rsplit_once(' ').filter(|(_, zone)| zone.chars().all(char::is_alphabetic));
        let bare = bare.map_or(text, |(bare, _)| bare);
        // A printed time is cut to the millisecond, so it has to include that whole millisecond.
        let lasts = match bare.matches(':').count() {
            1 => 60 * SECOND - 1,
            _ => SECOND / 1000 - 1,
        };
        let stamp = text.parse::<Timestamp>().ok().or_else(|| {
            let civil = bare.parse::<DateTime>().ok()?;
            Some(civil.to_zoned_datetime(TimeZone::system()).ok()?.timestamp())
        });
        match stamp {
            Some(stamp) => {
                Ok(Self::Date(stamp.as_nanosecond().try_into().map_err(|_| NotATime)?, lasts))
            }
            None => {
                let padded =
                    if bare.find(':') == Some(1) { format!("0{bare}") } else { bare.to_owned() };
                padded.parse().map(|time| Self::TimeOfDay(time, lasts)).map_err(|_| NotATime)
            }
        }
    }
}

impl NamedTime {
    /// Its first and last date, for a record from `start` to `end`. A tick has none of its own.
    pub fn dates(self, start: i64, end: i64) -> Option<(i64, i64)> {
        let (first, lasts) = match self {
            Self::Tick(_) => return None,
            Self::Date(date, lasts) => (date, lasts),
            Self::AfterStart(after) => (start.saturating_add(after), 0),
            Self::BeforeEnd(before) => (end.saturating_sub(before), 0),
            Self::TimeOfDay(time, lasts) => {
                let on = |day: ZonedDateTime| {
                    let stamp = day.with().time(time).build().ok()?.timestamp();
                    i64::try_from(stamp.as_nanosecond()).ok()
                };
                let today = on(local(end))?;
                let yesterday = on(local(end).checked_sub(1.day()).ok()?)?;
                // The last such time of the record or, if it has none, the nearer one.
                let is_past = today > end && start.saturating_sub(yesterday) < today - end;
                (if is_past { yesterday } else { today }, lasts)
            }
        };
        Some((first, first.saturating_add(lasts)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_can_be_named_in_each_way() {
        let start = 1_773_457_927_120_000_000;
        let end = start + 20 * 3600 * SECOND;
        let dates = |text: &str| text.parse::<NamedTime>().unwrap().dates(start, end).unwrap();
        assert_eq!(dates("90"), (start + 90 * SECOND, start + 90 * SECOND));
        assert_eq!(dates("-0.5").0, end - SECOND / 2);
        assert_eq!(dates("1773457930").0, 1_773_457_930 * SECOND);
        assert_eq!(dates("2026-03-14T04:12:07.12+01:00").0, start);
        assert_eq!(dates(&in_full(start)), (start, start + 999_999));
        assert_eq!(dates(&beside(start, start)).0, start);
        let minute = start - 7_120_000_000;
        assert_eq!(dates(&beside(start, start)[..5]), (minute, minute + 60 * SECOND - 1));
        assert_eq!("tick:7".parse::<NamedTime>().unwrap(), NamedTime::Tick(7));
        for wrong in ["", "noon", "25:00", "nan", "tick:-1"] {
            assert!(wrong.parse::<NamedTime>().is_err(), "{wrong}");
        }
    }
}
