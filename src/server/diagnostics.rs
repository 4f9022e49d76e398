//! Turns an outcome into what an editor shows for each file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types as lsp;
use gen_lsp_types::{Diagnostic, DiagnosticSeverity, Range};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::client::uri_of;
use super::document::Document;
use super::shifts::Shifts;
use crate::finding::{Finding, Location};
use crate::input::{Buffers, Store};
use crate::outcome::model_call::ModelCall;
use crate::outcome::{Outcome, Skipped};
use crate::report::printable::printable;
use crate::report::{self, cells};
use crate::rules::{Rule, Severity};
use crate::source::Shift;

/// By the editor's paths.
pub(super) type Files = BTreeMap<PathBuf, File>;

pub(super) struct File {
    pub document: Arc<Document>,
    pub findings: Vec<Arc<Shown>>,
    /// Why some of it was not checked.
    pub skips: Vec<Diagnostic>,
    /// Each model call with its map, if the file is open.
    pub maps: Vec<(Range, Map)>,
}

/// A call's map, which is printed only if it is hovered over.
pub(super) struct Map(Arc<ModelCall>, Shifts);

impl Map {
    pub(super) fn text(&self) -> String {
        report::map::plain(&self.1.call(&self.0))
    }
}

pub(super) struct Shown {
    pub finding: Finding,
    diagnostic: Diagnostic,
    /// The end of its path, in words, where that is in another file.
    last_step: Option<String>,
}

impl Shown {
    pub(super) fn range(&self) -> Range {
        self.diagnostic.range
    }

    pub(super) fn diagnostic(&self, shows_related: bool) -> Diagnostic {
        let mut diagnostic = self.diagnostic.clone();
        if !shows_related {
            diagnostic.related_information = None;
            if let (lsp::Message::String(text), Some(step)) =
                (&mut diagnostic.message, &self.last_step)
            {
                *text += &format!("\n{step}");
            }
        }
        diagnostic
    }
}

/// What one run found. It is shown again, without another run, when a file is merely opened or an
/// edit only moves lines.
pub(super) struct Analysis {
    /// Each also as it is printed, with its places in notebooks named by their cells.
    findings: Vec<(Finding, Finding)>,
    /// By the files in which they are bound and sent.
    calls: BTreeMap<PathBuf, Vec<(Location, Arc<ModelCall>)>>,
    skipped: Vec<Skipped>,
    shifts: Shifts,
    /// What was shown of each finding, by its index, and of each file, until an edit moves it.
    shown: FxHashMap<usize, Arc<Shown>>,
    documents: FxHashMap<PathBuf, Arc<Document>>,
}

impl Analysis {
    pub(super) fn of(mut outcome: Outcome) -> Self {
        let findings = outcome.findings.clone();
        let places = outcome
            .model_calls
            .iter()
            .map(|call| [call.location.clone(), call.sink.clone()]);
        let places = places.collect_vec();
        cells::name_cells(&mut outcome);
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        for (places, call) in places
            .into_iter()
            .zip(outcome.model_calls.into_iter().map(Arc::new))
        {
            for place in places.into_iter().dedup() {
                calls
                    .entry(place.path.clone())
                    .or_default()
                    .push((place, call.clone()));
            }
        }
        Self {
            findings: findings.into_iter().zip(outcome.findings).collect(),
            calls,
            skipped: outcome.skipped,
            shifts: Shifts::default(),
            shown: FxHashMap::default(),
            documents: FxHashMap::default(),
        }
    }

    pub(super) fn shifted(mut self, path: PathBuf, shift: Shift) -> Self {
        let is_apart = |it: &Shown| it.finding.places().all(|place| place.path != path);
        self.shown.retain(|_, shown| is_apart(shown));
        self.documents.remove(&path);
        self.shifts.set(path, shift);
        self
    }

    /// A file that is opened through a link gets another path in the editor.
    pub(super) fn forget_paths(&mut self) {
        self.shown.clear();
    }

    pub(super) fn show(
        &mut self,
        store: &dyn Store,
        editor_path: impl Fn(&Path) -> PathBuf,
        open: &Buffers,
        files: &mut Files,
    ) {
        let mut view = View {
            store,
            editor_path: &editor_path,
            documents: &mut self.documents,
            files,
        };
        for (index, (finding, printed)) in self.findings.iter().enumerate() {
            let anew = || view.shown(self.shifts.finding(finding), &self.shifts.finding(printed));
            let shown = self.shown.entry(index).or_insert_with(anew).clone();
            view.add(shown);
        }
        for skipped in &self.skipped {
            // Half-typed code is skipped in part, and its own language server says so louder.
            let severity = match skipped.fatal {
                true => DiagnosticSeverity::Warning,
                false => DiagnosticSeverity::Hint,
            };
            let skip = diagnostic(Range::default(), severity, printable(&skipped.reason));
            let skips = &mut view.file(&skipped.path).skips;
            skips.extend(Some(skip).filter(|skip| !skips.contains(skip)));
        }
        for (path, calls) in self
            .calls
            .iter()
            .filter(|(path, _)| open.contains_key(&editor_path(path)))
        {
            let file = view.file(path);
            for (place, call) in calls {
                let range = file.document.range(&self.shifts.place(place), None);
                file.maps
                    .push((range, Map(call.clone(), self.shifts.clone())));
            }
        }
    }
}

struct View<'a> {
    store: &'a dyn Store,
    editor_path: &'a dyn Fn(&Path) -> PathBuf,
    documents: &'a mut FxHashMap<PathBuf, Arc<Document>>,
    files: &'a mut Files,
}

impl View<'_> {
    fn document(&mut self, path: &Path) -> Arc<Document> {
        let entry = self.documents.entry(path.to_owned());
        let read = || Arc::new(Document::read(self.store, path));
        entry.or_insert_with(read).clone()
    }

    fn file(&mut self, path: &Path) -> &mut File {
        let document = self.document(path);
        self.files.entry((self.editor_path)(path)).or_insert(File {
            document,
            findings: Vec::new(),
            skips: Vec::new(),
            maps: Vec::new(),
        })
    }

    fn add(&mut self, shown: Arc<Shown>) {
        let findings = &mut self.file(&shown.finding.location.path).findings;
        // Two workspaces may reach one file.
        let is_twin = |other: &Arc<Shown>| {
            other.range() == shown.range()
                && other.finding.fingerprint() == shown.finding.fingerprint()
        };
        if !findings.iter().any(is_twin) {
            findings.push(shown);
        }
    }

    fn shown(&mut self, finding: Finding, printed: &Finding) -> Arc<Shown> {
        let steps = finding.related.iter().filter_map(|step| {
            let place = &step.location;
            let range = self
                .document(&place.path)
                .range(place, step.excerpt.as_ref());
            Some(lsp::DiagnosticRelatedInformation {
                location: lsp::Location::new(uri_of(&(self.editor_path)(&place.path))?, range),
                message: printable(&step.message),
            })
        });
        let steps = steps.collect();
        let document = self.document(&finding.location.path);
        let range = document.range(&finding.location, finding.excerpt.as_ref());
        let severity = match finding.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            Severity::Note => DiagnosticSeverity::Information,
        };
        let lines = [printable(&finding.message)].into_iter();
        let text = lines.chain(report::fact_lines(&finding)).join("\n");
        let is_needless = finding.rule == Rule::UnusedSuppression;
        let last_step = printed.related[..printed.steps.min(printed.related.len())].last();
        let last_step = last_step.filter(|step| step.location.path != printed.location.path);
        Arc::new(Shown {
            diagnostic: Diagnostic {
                code: Some(finding.rule.to_string().into()),
                tags: is_needless.then(|| vec![lsp::DiagnosticTag::Unnecessary]),
                related_information: Some(steps),
                ..diagnostic(range, severity, text)
            },
            last_step: last_step
                .map(|step| printable(format!("{}: {}", step.location, step.message))),
            finding,
        })
    }
}

fn diagnostic(range: Range, severity: DiagnosticSeverity, message: String) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(severity),
        code: None,
        code_description: None,
        source: Some("prefixlint".to_owned()),
        message: message.into(),
        tags: None,
        related_information: None,
        data: None,
    }
}
