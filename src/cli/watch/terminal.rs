//! The full-screen terminal: keys in, frames out.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::PrintStyledContent;
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};

use super::Front;
use super::frame::{Line, Viewport};
use super::live::Live;

const PAGE: usize = 10;

/// Holds the terminal in raw mode on its alternate screen, until dropped.
pub(super) struct Terminal {
    viewport: Viewport,
    /// What is on the screen. Only lines that differ are sent, which matters over a slow link.
    drawn: Vec<Line>,
}

impl Terminal {
    pub(super) fn open() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let this = Self { viewport: Viewport::default(), drawn: Vec::new() };
        let (screen, wrap) = (terminal::EnterAlternateScreen, terminal::DisableLineWrap);
        execute!(io::stdout(), screen, wrap, cursor::Hide)?;
        Ok(this)
    }

    fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
        let view = &mut self.viewport;
        match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return ControlFlow::Break(()),
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => {
                return ControlFlow::Break(());
            }
            KeyCode::Up | KeyCode::Char('k') => view.scroll_to(view.top.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => view.scroll_to(view.top.saturating_add(1)),
            KeyCode::PageUp => view.scroll_to(view.top.saturating_sub(PAGE)),
            KeyCode::PageDown => view.scroll_to(view.top.saturating_add(PAGE)),
            KeyCode::Home => view.scroll_to(0),
            KeyCode::End => view.scroll_to(usize::MAX),
            KeyCode::Char('a') => view.unfolded = !view.unfolded,
            KeyCode::Char('f') => view.scrolled = false,
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

impl Front for Terminal {
    fn refresh(&mut self, live: &Live) -> io::Result<ControlFlow<()>> {
        while event::poll(Duration::ZERO)? {
            match event::read()? {
                Event::Key(key) if self.press(key).is_break() => return Ok(ControlFlow::Break(())),
                Event::Resize(..) => self.drawn.clear(),
                _ => {}
            }
        }
        let (width, height) = terminal::size()?;
        let frame = self.viewport.frame(live, width.into(), height.into());
        let mut bytes = Vec::new();
        for (row, line) in (0..height).zip(&frame) {
            if self.drawn.get(usize::from(row)) != Some(line) {
                queue!(bytes, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine))?;
                line.iter().try_for_each(|span| queue!(bytes, PrintStyledContent(span.clone())))?;
            }
        }
        self.drawn = frame;
        io::stdout().write_all(&bytes)?;
        io::stdout().flush()?;
        Ok(ControlFlow::Continue(()))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // These fail only if the terminal is gone.
        let (screen, wrap) = (terminal::LeaveAlternateScreen, terminal::EnableLineWrap);
        drop(execute!(io::stdout(), cursor::Show, wrap, screen));
        drop(terminal::disable_raw_mode());
    }
}
