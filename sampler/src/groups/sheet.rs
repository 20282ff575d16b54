//! The CSV form of [`Groups`]: one row for each fact.

use super::{
    Derived, Group, Groups, MAX_ENTRIES, MAX_HARDWARE_GROUP, check_version, folded, too_many,
};
use crate::parse::{excerpt, number};

const COLUMNS: [&str; 5] = ["kind", "name", "value", "unit", "description"];
/// A spreadsheet calculates a cell that begins with one of these, or drops the apostrophe.
const ACTIVE: [char; 5] = ['=', '+', '-', '@', '\''];

pub(super) fn write(groups: &Groups) -> csv::Result<String> {
    // The byte order mark makes Excel read UTF-8.
    let mut sheet = csv::Writer::from_writer(Vec::from("\u{feff}"));
    let inert = |cell: &str| {
        if cell.trim_start().starts_with(ACTIVE) { format!("'{cell}") } else { cell.to_owned() }
    };
    let mut row = |cells: [&str; 5]| sheet.write_record(cells.map(inert));
    row(COLUMNS)?;
    row(["version", "", &groups.version.to_string(), "", ""])?;
    for Derived { name, equation, unit, description } in &groups.derived {
        row(["derived", name, equation, unit, description])?;
    }
    for Group { name, counters, hardware_group } in &groups.groups {
        if counters.is_empty() {
            row(["group", name, "", "", ""])?;
        }
        counters.iter().try_for_each(|counter| row(["group", name, counter, "", ""]))?;
        if let Some(number) = hardware_group {
            row(["hardware_group", name, &number.to_string(), "", ""])?;
        }
    }
    for (kind, counters) in [("pinned", &groups.pinned), ("graphed", &groups.graphed)] {
        counters.iter().try_for_each(|counter| row([kind, "", counter, "", ""]))?;
    }
    sheet.flush()?;
    Ok(String::from_utf8_lossy(sheet.get_ref()).into_owned())
}

/// The rows under the header, each with its line and its cells in the order of [`COLUMNS`].
fn rows(text: &str, delimiter: u8) -> Option<impl Iterator<Item = (u64, [String; 5])>> {
    let mut records = (csv::ReaderBuilder::new().has_headers(false).flexible(true))
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
        .into_records()
        .map_while(Result::ok);
    let places = records.find_map(|header| {
        let place = |column| header.iter().position(|cell| folded(cell) == column);
        let places = COLUMNS.map(place);
        places[..3].iter().all(Option::is_some).then_some(places)
    })?;
    Some(records.map(move |record| {
        let cell = |place: Option<usize>| {
            let cell = place.and_then(|place| record.get(place)).unwrap_or_default().trim();
            let bare = cell.strip_prefix('\'').filter(|it| it.trim_start().starts_with(ACTIVE));
            bare.unwrap_or(cell).to_owned()
        };
        // A record's own line leaves out the blank lines before it, and a CRLF's second half.
        let start = record.position().map_or((1, 0), |it| (it.line(), it.byte() as usize));
        let breaks = text.as_bytes()[start.1..].iter().take_while(|it| b"\r\n".contains(it));
        (start.0 + breaks.filter(|it| **it == b'\n').count() as u64, places.map(cell))
    }))
}

pub(super) fn parse(text: &str) -> Result<Groups, String> {
    let rows: Vec<_> = (b",;\t".iter().find_map(|delimiter| rows(text, *delimiter)))
        .ok_or("no row has the headings kind, name and value")?
        .filter(|(_, cells)| !cells[0].starts_with('#') && cells.iter().any(|it| !it.is_empty()))
        .collect();
    // The version comes first, since it may explain an unknown kind.
    let (versions, others): (Vec<_>, _) =
        rows.into_iter().partition(|(_, [kind, ..])| folded(kind) == "version");
    let mut groups = Groups::default();
    for (line, cells) in versions.into_iter().chain(others) {
        add(&mut groups, cells).map_err(|why| format!("line {line}: {why}"))?;
    }
    Ok(groups)
}

fn add(groups: &mut Groups, cells: [String; 5]) -> Result<(), String> {
    let [kind, name, value, unit, description] = cells;
    let whole = || {
        // A spreadsheet may show a whole number with decimals.
        let decimals = value.split_once(['.', ',']).filter(|it| matches!(it.1, "0" | "00"));
        number(decimals.map_or(&value[..], |it| it.0), 0..=MAX_HARDWARE_GROUP)
            .map_err(|valid| format!("\"{}\" is not {valid}", excerpt(&value)))
    };
    match &folded(&kind).replace(' ', "_")[..] {
        "version" => check_version(whole()?)?,
        "derived" => {
            let derived = Derived { name, equation: value, unit, description };
            derived.check()?;
            groups.derived.push(derived);
        }
        "group" => group(groups, name)?.counters.extend(Some(value).filter(|it| !it.is_empty())),
        "hardware_group" => group(groups, name)?.hardware_group = Some(whole()?),
        "pinned" | "graphed" if value.is_empty() => {
            return Err("the counter goes in the value column".into());
        }
        "pinned" => groups.pinned.push(value),
        "graphed" => groups.graphed.push(value),
        _ => {
            return Err(format!(
                "unknown kind \"{}\"; use version, derived, group, hardware_group, pinned or graphed",
                excerpt(&kind)
            ));
        }
    }
    Ok(())
}

fn group(groups: &mut Groups, name: String) -> Result<&mut Group, String> {
    let (groups, wanted) = (&mut groups.groups, folded(&name));
    let index = groups.iter().rposition(|it| folded(&it.name) == wanted).unwrap_or(groups.len());
    if index == MAX_ENTRIES {
        return Err(too_many());
    }
    if index == groups.len() {
        groups.push(Group { name, ..Group::default() });
    }
    Ok(&mut groups[index])
}
