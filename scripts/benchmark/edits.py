"""The kinds of edit that `--staged` and the language server are timed on, in each language."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# It is given a file's code and a number, and makes a text that no other number does.
Edit = Callable[[str, int], str]

SENTENCE = re.compile(r'^(?!\s*(?:#|//|\*))[^"\n]*"[A-Za-z]+ [a-z]+ ', re.MULTILINE)


@dataclass(frozen=True)
class Language:
    """Its templates have `N` for the number, and `NAME` for the variable that is returned."""

    returns: str
    comment: str
    statement: str
    result: str
    constant: str
    function: str

    def first_return(self, code: str) -> re.Match[str] | None:
        return re.search(rf"^([ \t]+){self.returns}$", code, re.MULTILINE)

    def at_return(self, template: str) -> Edit:
        def edit(code: str, number: int) -> str:
            found = self.first_return(code)
            if not found:
                return code
            lines = numbered(template, number).replace("NAME", found[2])
            lines = lines.replace("RETURN", found[0].strip())
            indented = "\n".join(found[1] + line for line in lines.split("\n"))
            return code[: found.start()] + indented + code[found.end() :]

        return edit

    def renamed(self, code: str, number: int) -> str:
        """Renames the returned variable in the indented block around it."""
        found = self.first_return(code)
        if not found:
            return code
        heads = re.finditer(rf"^[ \t]{{0,{len(found[1]) - 1}}}\w", code[: found.start()], re.M)
        start = max((head.start() for head in heads), default=0)
        name = re.compile(rf"(?<![\w.]){found[2]}\b")
        block = name.sub(f"{found[2]}_{number}", code[start : found.end()])
        return code[:start] + block + code[found.end() :]

    def edits(self) -> dict[str, Edit]:
        def appended(template: str) -> Edit:
            return lambda code, number: f"{code}\n{numbered(template, number)}\n"

        return {
            "a comment added": self.at_return(f"{self.comment} number N\nRETURN"),
            "a constant added": appended(self.constant),
            "a function added": appended(self.function),
            "a statement added": self.at_return(f"{self.statement}\nRETURN"),
            "a text reworded": lambda code, n: SENTENCE.sub(rf"\g<0>no. {n} ", code, count=1),
            "a variable renamed": self.renamed,
            # Last, since it spoils the line that the others look for.
            "a result changed": self.at_return(self.result),
        }

    def is_editable(self, code: str) -> bool:
        return bool(self.first_return(code) and SENTENCE.search(code))

    def new_file(self, neighbour: str, number: int) -> str:
        package = re.findall(r"^package \w+\n", neighbour, re.MULTILINE)
        return "".join(package[:1]) + numbered(self.function, number + 1000) + "\n"


def numbered(template: str, number: int) -> str:
    return re.sub(r"(?<![A-Z])N(?![A-Z])", str(number), template)


VARIABLE = r"((?!(?:self|this|true|false|nil|null|undefined)\b)[a-z_]\w*)"
LANGUAGES = {
    ".py": Language(
        returns=rf"return {VARIABLE}",
        comment="#",
        statement="print(N, NAME)",
        result="return NAME or N",
        constant="LIMIT_N = N",
        function="def twice_N(count):\n    return 2 * count",
    ),
    ".ts": Language(
        returns=rf"return {VARIABLE};?",
        comment="//",
        statement="console.log(N, NAME);",
        result="return NAME ?? N;",
        constant="const LIMIT_N = N;",
        function="export function twiceN(count: number) { return 2 * count; }",
    ),
    ".go": Language(
        returns=rf"return {VARIABLE}",
        comment="//",
        statement="log.Println(N, NAME)",
        result="return cmp.Or(NAME, fallbackN)",
        constant="const limitN = N",
        function="func twiceN(count int) int { return 2 * count }",
    ),
    ".rs": Language(
        returns=rf"Ok\({VARIABLE}\)",
        comment="//",
        statement='println!("N {NAME:?}");',
        result="Ok(checked(NAME, N))",
        constant="const LIMIT_N: u8 = N;",
        function="fn twice_N(count: u8) -> u8 { 2 * count }",
    ),
}
