//! Fitting text to a terminal's columns.

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::output::one_line;

/// No cell is wider, even where there is no terminal to fit.
const MAX_CELL_BYTES: usize = 400;
const GAP: &str = "  ";

/// The columns and rows of the terminal that `stream` is.
pub fn size_of(stream: impl std::os::fd::AsFd) -> Option<(usize, usize)> {
    terminal_size::terminal_size_of(stream).map(|(width, height)| (width.0.into(), height.0.into()))
}

/// Text on one line, which stays text whatever it held.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    text: String,
    style: Style,
    is_number: bool,
}

impl Cell {
    pub fn new(style: Style, text: &str) -> Self {
        Self { text: one_line(text, MAX_CELL_BYTES), style, is_number: false }
    }

    pub fn plain(text: &str) -> Self {
        Self::new(Style::new(), text)
    }

    /// Lined up on the right.
    #[must_use]
    pub fn number(self) -> Self {
        Self { is_number: true, ..self }
    }
}

/// Lines up `rows` within `width` columns. After the first `headings` rows a column must hold
/// something, or it is left out.
pub fn table<const N: usize>(rows: &[[Cell; N]], headings: usize, width: usize) -> Vec<String> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let is_used = rows.iter().skip(headings).any(|row| !row[column].text.is_empty());
        let widest = rows.iter().map(|row| row[column].text.width()).max();
        widest.filter(|_| is_used).unwrap_or(0)
    });
    let line = |row: &[Cell; N]| {
        let (mut line, mut blank, mut room) = (String::new(), String::new(), width);
        for (Cell { text, style, is_number }, column) in row.iter().zip(widths) {
            if column == 0 {
                continue;
            }
            let padding = " ".repeat(column - text.width());
            let (before, after) = if *is_number { (&*padding, "") } else { ("", &*padding) };
            blank += before;
            let shown = fit(text, room.saturating_sub(blank.len()));
            if !shown.is_empty() {
                room = room.saturating_sub(blank.len() + shown.width());
                line += &format!("{}{style}{shown}{style:#}", std::mem::take(&mut blank));
            }
            blank += &format!("{after}{GAP}");
        }
        line
    };
    rows.iter().map(line).collect()
}

/// `text` in at most `width` columns, with a mark where it was cut.
pub fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        // A variation selector may widen the character before it.
        used += c.width().unwrap_or(1).max(1);
        used <= width
    };
    text.chars().take_while(fits).chain((width > 0).then_some('…')).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn columns_line_up_and_empty_ones_are_left_out() {
        let row = |[name, empty, count, note]: [&str; 4]| {
            [Cell::plain(name), Cell::plain(empty), Cell::plain(count).number(), Cell::plain(note)]
        };
        let rows =
            [["NAME", "COST", "N", ""], ["計画", "", "100", "two\nlines"], ["a", "", "7", ""]];
        let rows = rows.map(row);
        assert_eq!(table(&rows, 1, 80), ["NAME    N", "計画  100  two lines", "a       7"]);
        assert_eq!(table(&rows, 1, 15)[1], "計画  100  two…");
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn no_line_is_wider_than_the_terminal(
            texts in prop::array::uniform3("(a|計|\u{1b}|❤\u{fe0f}|e\u{301}|\n| ){0,9}"),
            width in 0..30_usize,
        ) {
            let line = table(&[texts.map(|text| Cell::plain(&text))], 0, width).remove(0);
            prop_assert!(line.width() <= width && !line.contains(char::is_control), "{line:?}");
        }
    }
}
