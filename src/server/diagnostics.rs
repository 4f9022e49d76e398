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
use crate::finding::{Finding, Location};
use crate::input::{Buffers, Store};
use crate::outcome::Outcome;
use crate::report::printable::printable;
use crate::report::{self, cells};
use crate::rules::{Rule, Severity};

/// By the editor's paths.
pub(super) type Files = BTreeMap<PathBuf, File>;

pub(super) struct File {
    pub document: Arc<Document>,
    pub findings: Vec<Shown>,
    /// Why some of it was not checked.
    pub skips: Vec<Diagnostic>,
    /// Each model call with its map, if the file is open.
    pub maps: Vec<(Range, String)>,
}

pub(super) struct Shown {
    pub finding: Arc<Finding>,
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

/// What one run found. It is shown again, without another run, when a file is merely opened.
pub(super) struct Analysis {
    findings: Vec<Arc<Finding>>,
    /// Where each model call is bound and sent, with its index in `outcome`.
    calls: Vec<(Location, usize)>,
    /// Its places name cells, and so are only for printing.
    outcome: Outcome,
}

impl Analysis {
    pub(super) fn of(mut outcome: Outcome) -> Self {
        let findings = outcome.findings.iter().cloned().map(Arc::new).collect();
        let calls = outcome
            .model_calls
            .iter()
            .zip(0..)
            .flat_map(|(call, index)| {
                let places = [&call.location, &call.sink].into_iter().dedup();
                places.map(move |place| (place.clone(), index))
            });
        let calls = calls.collect();
        cells::name_cells(&mut outcome);
        Self {
            findings,
            calls,
            outcome,
        }
    }

    pub(super) fn show(
        &self,
        store: &dyn Store,
        editor_path: impl Fn(&Path) -> PathBuf,
        open: &Buffers,
        files: &mut Files,
    ) {
        let mut view = View {
            store,
            editor_path: &editor_path,
            documents: FxHashMap::default(),
            files,
        };
        for (finding, printed) in self.findings.iter().zip(&self.outcome.findings) {
            view.add_finding(finding, printed);
        }
        for skipped in &self.outcome.skipped {
            // Half-typed code is skipped in part, and its own language server says so louder.
            let severity = match skipped.fatal {
                true => DiagnosticSeverity::Warning,
                false => DiagnosticSeverity::Hint,
            };
            let skip = diagnostic(Range::default(), severity, printable(&skipped.reason));
            let skips = &mut view.file(&skipped.path).skips;
            skips.extend(Some(skip).filter(|skip| !skips.contains(skip)));
        }
        let in_open_files = self
            .calls
            .iter()
            .filter(|(place, _)| open.contains_key(&editor_path(&place.path)));
        for (place, index) in in_open_files {
            let file = view.file(&place.path);
            let map = report::map::plain(&self.outcome.model_calls[*index]);
            file.maps.push((file.document.range(place, None), map));
        }
    }
}

struct View<'a> {
    store: &'a dyn Store,
    editor_path: &'a dyn Fn(&Path) -> PathBuf,
    documents: FxHashMap<PathBuf, Arc<Document>>,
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

    fn add_finding(&mut self, finding: &Arc<Finding>, printed: &Finding) {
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
        let file = self.file(&finding.location.path);
        let range = file
            .document
            .range(&finding.location, finding.excerpt.as_ref());
        // Two workspaces may reach one file.
        let is_twin = |other: &Shown| {
            other.range() == range && other.finding.fingerprint() == finding.fingerprint()
        };
        if file.findings.iter().any(is_twin) {
            return;
        }
        let severity = match finding.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            Severity::Note => DiagnosticSeverity::Information,
        };
        let lines = [printable(&finding.message)].into_iter();
        let text = lines.chain(report::fact_lines(finding)).join("\n");
        let is_needless = finding.rule == Rule::UnusedSuppression;
        let last_step = printed.related[..printed.steps.min(printed.related.len())].last();
        let last_step = last_step.filter(|step| step.location.path != printed.location.path);
        file.findings.push(Shown {
            finding: finding.clone(),
            diagnostic: Diagnostic {
                code: Some(finding.rule.to_string().into()),
                tags: is_needless.then(|| vec![lsp::DiagnosticTag::Unnecessary]),
                related_information: Some(steps),
                ..diagnostic(range, severity, text)
            },
            last_step: last_step
                .map(|step| printable(format!("{}: {}", step.location, step.message))),
        });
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
