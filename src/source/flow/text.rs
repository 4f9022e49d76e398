//! Text, as the literal pieces that are known of it and whatever varies among them.

use std::sync::Arc;

use super::taint::{Origin, Taint, Trail, add_taints};
use crate::source::program::Site;

/// Further pieces count as one that is not known.
const MOST_PIECES: usize = 512;

#[derive(Clone, Default)]
pub(super) struct Text<'p> {
    pub pieces: Vec<Piece<'p>>,
    pub taints: Vec<Taint<'p>>,
}

#[derive(Clone)]
pub(super) enum Piece<'p> {
    Literal(Site<'p>, Arc<str>),
    Hole,
    /// The content of a file that is not in sight.
    Document,
}

impl<'p> Text<'p> {
    pub fn literal(site: Site<'p>, text: impl Into<Arc<str>>) -> Self {
        Self {
            pieces: vec![Piece::Literal(site, text.into())],
            taints: Vec::new(),
        }
    }

    pub fn hole() -> Self {
        Self::of_taints(Vec::new())
    }

    pub fn of_taints(taints: Vec<Taint<'p>>) -> Self {
        Self {
            pieces: vec![Piece::Hole],
            taints,
        }
    }

    pub fn varying(origin: Origin, site: Site<'p>) -> Self {
        Self::of_taints(vec![Taint::new(origin, site)])
    }

    pub fn along(mut self, trail: &Trail<'p>) -> Self {
        self.taints
            .iter_mut()
            .for_each(|taint| taint.trail = taint.trail.then(trail));
        self
    }

    pub fn push(&mut self, other: Self) {
        for piece in other.pieces {
            let piece = if self.pieces.len() < MOST_PIECES {
                piece
            } else {
                Piece::Hole
            };
            if !matches!(
                (&piece, self.pieces.last()),
                (Piece::Hole, Some(Piece::Hole))
            ) {
                self.pieces.push(piece);
            }
        }
        add_taints(&mut self.taints, other.taints);
    }

    pub fn literals(&self) -> impl Iterator<Item = (Site<'p>, &Arc<str>)> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Literal(site, text) => Some((*site, text)),
            _ => None,
        })
    }

    /// Its literal pieces, with a NUL for each of the others.
    pub fn known(&self) -> String {
        self.pieces
            .iter()
            .map(|piece| {
                if let Piece::Literal(_, text) = piece {
                    text
                } else {
                    "\0"
                }
            })
            .collect()
    }

    pub fn is_literal(&self) -> bool {
        self.pieces
            .iter()
            .all(|piece| matches!(piece, Piece::Literal(..)))
    }

    pub fn is_blank(&self) -> bool {
        self.taints.is_empty() && matches!(self.pieces[..], [Piece::Hole])
    }
}

impl<'p> FromIterator<Text<'p>> for Text<'p> {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.push(part));
        whole
    }
}
