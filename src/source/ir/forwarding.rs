//! Library calls that run a function which they are given, as `to_thread(work, item)` does.

use super::{Builder, Entry, Header, Label, NodeId, Op, Takes};

impl Builder<'_> {
    /// A call, which may stand for a call of one of its arguments.
    pub fn call(&mut self, callee: NodeId, arguments: Vec<Entry>) -> NodeId {
        let library = self.library;
        let name = self.graph.last_name(callee).cloned().unwrap_or_default();
        if let Some(keywords) = library.keyword_launchers.get(&*name) {
            self.launch(keywords, &arguments);
        }
        let given = library
            .forwarded(&name)
            .and_then(|it| arguments.get(it..)?.split_first());
        let is_named = |it: &Entry| it.name().is_none() && self.graph.is_named(it.value);
        let Some((function, rest)) = given.filter(|(function, _)| is_named(function)) else {
            return self.plain_call(callee, arguments);
        };
        let (function, rest) = (function.value, rest.to_vec());
        if library.binders.iter().any(|it| **it == *name) {
            return self.bound(function, rest);
        }
        let forwarded = self.plain_call(function, rest);
        match library.runners.get(&*name) {
            Some(_) => forwarded,
            None => self.plain_call(callee, arguments),
        }
    }

    /// The call that `Thread(target=work, args=(item,))` stands for.
    fn launch(&mut self, keywords: &[String; 3], arguments: &[Entry]) -> Option<NodeId> {
        let [function, positional, named] = keywords.each_ref().map(|keyword| {
            let mut given = arguments.iter();
            Some(
                given
                    .find(|it| it.name().is_some_and(|name| **name == **keyword))?
                    .value,
            )
        });
        let spread = |(value, label): (Option<NodeId>, Label)| match value
            .map(|it| (it, &self.graph[it].op))
        {
            Some((_, Op::Collection { entries, .. })) => entries.to_vec(),
            given => Vec::from_iter(given.map(|(value, _)| Entry { label, value })),
        };
        let passed = [(positional, Label::Spread), (named, Label::SpreadNamed)]
            .map(spread)
            .concat();
        let function = function.filter(|&it| self.graph.is_named(it))?;
        Some(self.plain_call(function, passed))
    }

    /// Whether a function sorts a list that it is given under another type.
    pub fn sorts_view(&self, function: &str) -> bool {
        self.library.view_sorters.iter().any(|it| it == function)
    }

    /// A closure that calls `function` with these arguments, and then with its own.
    fn bound(&mut self, function: NodeId, mut arguments: Vec<Entry>) -> NodeId {
        self.function(Header::default(), |builder| {
            let own = [
                (Takes::OtherPositions, Label::Spread),
                (Takes::OtherNames, Label::SpreadNamed),
            ];
            for (takes, label) in own {
                let value = builder.parameter("", takes, None, None);
                arguments.push(Entry { label, value });
            }
            builder.add(Op::Call {
                callee: function,
                arguments,
            })
        })
    }
}
