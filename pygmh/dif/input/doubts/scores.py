"""The other three questions, which ask how the items' scores go together.

Is each column an item? Are these options, and not scores? Do the scores rise with the test?
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.dif.input.doubts.cells import LEAVE_OUT, codes_found
from pygmh.dif.input.doubts.evidence import FEWEST_ANSWERS, ByScore, Evidence
from pygmh.dif.input.doubts.findings import SCORING, Finding, Kind, Remedy, quoted, spellings
from pygmh.dif.input.rules import ValueTable
from pygmh.dif.input.scoring import Scoring
from pygmh.dif.tabulate.item_tables import lowest_and_highest

_COPY = 0.999
_ANSWERS_THAT_SHOW_A_COPY, _OF_WHICH_UNUSUAL = 100, 15
"""Two parts of one task can agree in fewer."""
_SHARE_EXPLAINED_IN_A_SUM = 0.95
_MOST_SUSPECTED_SUMS, _MOST_PARTS, _ROWS_IN_A_REGRESSION = 8, 300, 600
_FAR_WIDER, _UNRELATED = 4, 0.25
_GAIN_OF_OPTIONS = 1.1
_NEGLIGIBLE_CORRELATION = 0.05
_OF_ADAPTIVE_TESTS = 0.2
"""Where items were chosen to suit each person, the rest of the test says little of ability."""
_FALSE_ALARMS = 0.005
"""The chance that some item is taken to run against the test, were each unrelated to it."""
_LIKELY_Z, _CLEARING_Z, _CODE_Z, _DISORDER_Z = 1.5, 3.0, 3.5, 5.0
_FALL_AT_AN_END, _FALL_WITHIN = 0.2, 0.5
"""In SDs of the rest of the test."""


@dataclass(frozen=True, eq=False)
class Questions:
    evidence: Evidence
    table: ValueTable
    settings: Scoring
    judged: Flags
    """The items that may be doubted."""
    matching: Flags
    given_signs: Integers
    """-1 for an item that the user reverses, and otherwise 1."""
    match: Floats | None

    def findings(self) -> Iterator[Finding]:
        """Each question is asked without the cells that an earlier one has put in doubt."""
        questions, zeros = self, []
        for finding in self._no_items():
            yield finding
            questions = questions._without(finding)
        if (found := questions._code_at_an_end(is_top=False)) is not None:
            questions, zeros = questions._without(found), [found]
        if (found := questions._options()) is not None:
            yield found
            return
        yield from zeros
        if (found := questions._code_at_an_end(is_top=True)) is not None:
            yield found
            questions = questions._without(found)
        yield from questions._directions()

    @cached_property
    def is_clear(self) -> bool:
        """Whether every item has two scores and surely rises, so that more people cannot matter."""
        if self.table.is_scored.sum(axis=1).max(where=self._holds_scores, initial=0) > 2:
            return False
        evidence = self.evidence
        if self.match is None and evidence.answers.min() > 0.8 * len(evidence.people):
            correlation = evidence.item_rest_correlations(self.given_signs * self._in_test)
        else:
            correlation = self._as_given.correlation
        margin = _CLEARING_Z / np.sqrt(evidence.answers.clip(1))
        rises = self.given_signs * correlation - margin > -_NEGLIGIBLE_CORRELATION
        return bool(rises[self.judged].all()) and not self._copies

    @cached_property
    def against(self) -> Flags:
        """The items that fall as the test rises. One must be beyond doubt for any to be named."""
        evidence, signs = self.evidence, self.given_signs
        in_test, is_usable = self._in_test, self.judged & self._is_usable
        if self.match is None:
            eigenvalue, loadings = evidence.component(signs * in_test)
            if not in_test.any() or eigenvalue < evidence.eigenvalue_of_noise(in_test):
                return np.zeros_like(in_test)
            # The larger side is the test, or else the side that has the first item.
            # A wrong key may hold for most items, but few people choose it.
            votes = np.where(self.table.is_keyed, evidence.means, 1)
            side = np.sign(np.sign(loadings) @ votes) or np.sign(loadings[in_test.argmax()])
            is_usable &= loadings * side <= 0
            signs = signs * ((loadings * side > 0) | ~in_test)
        by_score = self._as_given if (signs == self.given_signs).all() else self._by_score(signs)
        correlation, z = self.given_signs * by_score.correlation, self.given_signs * by_score.z
        rising, falling = np.count_nonzero(z > _LIKELY_Z), np.count_nonzero(z < -_LIKELY_Z)
        if self.match is not None and 2 * rising + falling < np.count_nonzero(self._is_usable):
            return np.zeros_like(in_test)  # The items do not follow this score at all.
        is_sparse = 2 * evidence.answers.sum() < len(evidence.people) * evidence.items
        if (
            self.match is None
            and is_sparse
            and np.median(correlation[in_test]) < _OF_ADAPTIVE_TESTS
        ):
            return np.zeros_like(in_test)
        likely = is_usable & (correlation < -_NEGLIGIBLE_CORRELATION) & (z < -_LIKELY_Z)
        is_sure = likely & (z < scipy.special.ndtri(_FALSE_ALARMS / max(self._is_usable.sum(), 1)))
        return np.asarray(likely & is_sure.any())

    @cached_property
    def signs(self) -> Integers:
        """What makes each item rise with the test."""
        return np.where(self.against, -self.given_signs, self.given_signs)

    @cached_property
    def _is_usable(self) -> Flags:
        return (self.evidence.answers >= FEWEST_ANSWERS) & (self.evidence.categories > 1)

    @cached_property
    def _in_test(self) -> Flags:
        return (self.matching | (self.match is not None)) & (self.evidence.categories > 1)

    @cached_property
    def _holds_scores(self) -> Flags:
        """The judged items whose numbers were taken as scores, with no word from the user."""
        return self.judged & ~(self.table.is_declared | self.table.is_keyed)

    @cached_property
    def _has_many_scores(self) -> Flags:
        return self._holds_scores & self._is_usable & (self.evidence.categories > 2)

    def _by_score(self, signs: Integers, counted: Flags | None = None) -> ByScore:
        """On the rest of the test. In an adaptive one, only the external score says anything."""
        evidence = self.evidence
        if self.match is None:
            return ByScore(evidence, evidence.rest(signs * self._in_test, counted))
        score = self.match[evidence.people][evidence.person]
        by_score = ByScore(evidence, score)
        # The score may be a rank or a grade, of which the lowest is the best.
        falls = (self.given_signs * by_score.correlation)[self._is_usable] < 0
        return ByScore(evidence, -score) if 4 * falls.sum() > 3 * len(falls) else by_score

    @cached_property
    def _as_given(self) -> ByScore:
        return self._by_score(self.given_signs)

    @cached_property
    def _as_turned(self) -> ByScore:
        return self._by_score(self.signs) if self.against.any() else self._as_given

    def _whole(self, items: Flags) -> Flags:
        return np.asarray(items[:, np.newaxis] & self.table.is_scored)

    def _without(self, finding: Finding) -> "Questions":
        assert finding.cells is not None
        evidence, is_dropped = self.evidence, np.zeros(self.evidence.counts.shape, bool)
        items, codes = np.nonzero(finding.cells)[0], self.table.codes[finding.cells]
        is_seen = codes < evidence.counts.shape[1]
        is_dropped[items[is_seen], codes[is_seen]] = True
        return replace(self, evidence=evidence.only(~is_dropped[evidence.item, evidence.code]))

    def _no_items(self) -> Iterator[Finding]:
        """A column that is no item does harm only in the matching score."""
        names, (lowest, highest) = self.table.items, self.evidence.ends
        suspects = self.judged & self.matching & self._is_usable
        found = np.zeros_like(suspects)

        def finding(items: Flags, evidence: str) -> Finding:
            found[items] = True
            return Finding.about(Kind.NO_ITEM, names, self._whole(items), evidence, LEAVE_OUT)

        if copies := self._copies:
            is_copy = np.isin(np.arange(len(names)), list(copies))
            yield finding(is_copy, f"repeat{{s}} {quoted(names[x] for x in copies.values())}")
        if not self._in_test.any():
            return
        size, width = self.evidence.categories, highest - lowest
        suspects &= self._has_many_scores & (size > np.median(size[self._in_test])) & ~found
        if not suspects.any():
            return
        widest = np.flatnonzero(suspects)[np.argsort(-size[suspects])][:_MOST_SUSPECTED_SUMS]
        scores, is_sum = self.evidence.matrix(self.evidence.code), np.zeros_like(found)
        for item in widest:
            rows = self.evidence.person[self.evidence.item == item]
            rows = rows[:: max(len(rows) // _ROWS_IN_A_REGRESSION, 1)]
            is_sum[item] = _is_a_sum(scores[rows], item, size < size[item])
        if is_sum.any():
            yield finding(is_sum, "follow{s} from a sum of other items, which would count twice")
        is_wide = (
            suspects & ~found & (width >= _FAR_WIDER * np.median(width[self._in_test])) & (size > 7)
        )
        if is_wide.any():
            related = abs(self._by_score(self.signs * ~(found | is_wide)).correlation) >= _UNRELATED
            if (is_wide & ~related).any():
                evidence = (
                    "{has} a far wider range than the other items, and little to do with them"
                )
                yield finding(is_wide & ~related, evidence)

    @cached_property
    def _copies(self) -> dict[int, int]:
        """For each column that repeats an earlier one, that one."""
        evidence = self.evidence
        varies = evidence.answers - evidence.counts.max(axis=1) >= _OF_WHICH_UNUSUAL
        varies &= evidence.answers >= _ANSWERS_THAT_SHOW_A_COPY
        suspects = self.judged & self.matching & varies
        pairs = zip(*(abs(evidence.correlations) > _COPY).nonzero(), strict=True)
        return {int(x): int(y) for x, y in pairs if y < x and suspects[x] and self.matching[y]}

    def _options(self) -> Finding | None:
        """Options go together better once each item's commonest value is taken as right."""
        evidence, items, in_test = self.evidence, self._has_many_scores, self._is_usable
        commonest = evidence.counts.argmax(axis=1)
        # No key has the first option nearly everywhere, but a scale of symptoms has such a floor.
        if (
            4 * np.sum(items & (commonest == evidence.ends[0])) >= 3 * items.sum()
            or in_test.sum() < 3
        ):
            return None
        is_commonest = evidence.code == commonest[evidence.item]
        keyed = replace(evidence, code=np.where(items[evidence.item], is_commonest, evidence.code))
        as_scores, as_options = (x.component(in_test * 1).eigenvalue for x in (evidence, keyed))
        is_better = as_options - 1 > _GAIN_OF_OPTIONS * (as_scores - 1)
        if not is_better or as_options < evidence.eigenvalue_of_noise(in_test):
            return None
        said = (
            "seem{s} to hold the options that people chose, and not scores: the items agree better "
            "if each one's commonest value is taken as right"
        )
        return Finding.about(Kind.OPTIONS, self.table.items, self._whole(items), said, _KEY, _OR)

    def _code_at_an_end(self, is_top: bool) -> Finding | None:
        """A 0, or a highest value, whose people lie nearer the middle than their neighbours."""
        evidence, settings, items = self.evidence, self.settings, self._has_many_scores
        declared_end = settings.max_score if is_top else settings.min_score
        if not items.any() or declared_end is not None or self.table.lowest:
            return None
        end = evidence.ends[is_top]
        code = end[items].max() if is_top else 0
        if not (items := items & (end == code)).any():
            return None
        is_suspect = items[evidence.item] & (evidence.code == code)
        others = evidence.counts > 0
        others[items, code] = False
        neighbour = lowest_and_highest(others)[is_top]
        # Someone with many zeros for no answer would otherwise seem to score low.
        by_score = self._as_turned if is_top else self._by_score(self.signs, ~is_suspect)
        if np.nansum((self.signs * by_score.slope)[items]) <= 0:
            return None  # No end of these items is where it should be.
        fall, error = by_score.difference(
            end, neighbour, self.signs * items * (-1 if is_top else 1)
        )
        # A real score would lie on the other side of its neighbour, by half a step at the least.
        half_step = np.nanmean(np.append(abs(by_score.slope[items]), 0)) / 2
        if fall < _FALL_AT_AN_END or fall + half_step < _CODE_Z * error:
            return None
        has_many = self._holds_scores & (self.table.is_scored.sum(axis=1) > 2)
        cells = self._whole(has_many) & (self.table.codes == code)
        why = (
            f"whose people are not the {'highest' if is_top else 'lowest'} on the rest of the test"
        )
        return codes_found(self.table, cells, settings, why)

    def _directions(self) -> Iterator[Finding]:
        names, against = self.table.items, self.against & self.matching
        if (disordered := self._disordered()).any():
            # Options can pass for a reversed item, and reversing them would mend nothing.
            disordered |= against & self._has_many_scores & (4 * disordered.sum() > against.sum())
            said = (
                "{has} values out of order: people with a higher one did worse on the other items"
            )
            yield Finding.about(Kind.DISORDER, names, self._whole(disordered), said, _KEY, _OR)
        said = "run{s} against the test: the higher people score on the other items, the lower here"
        is_keyed = self.table.is_keyed & (self.given_signs > 0)
        if (against & is_keyed).any():
            remedy = Remedy("Correct the key. If many are named, it may have slipped by a line")
            yield Finding.about(Kind.KEY, names, self._whole(against & is_keyed), said, remedy)
        if (turned := against & ~is_keyed & ~disordered).any():
            yield Finding.about(
                Kind.REVERSED, names, self._whole(turned), said, *self._turn(turned)
            )

    def _turn(self, items: Flags) -> Iterator[Remedy]:
        names = np.fromiter(self.table.items, object)
        if (to_reverse := (self.given_signs < 0) ^ items).any():
            words = "If the wording is in reverse, use"
            yield Remedy(words, "reverse", spellings(names[to_reverse]))
        else:
            yield Remedy("Leave out reverse")
        if (self.evidence.categories[items] == 2).any():
            yield Remedy("If a wrong key gave the scores, score the answers again")
        if 3 * items.sum() >= (others := self._in_test & ~items).sum() + items.sum():
            yield Remedy(
                f"Check the wording: if a high score on {quoted(names[others])} means less of what "
                "the test measures, reverse those instead, or every flag will have the wrong sign"
            )

    def _disordered(self) -> Flags:
        """The items on which those with some score are well below those with a lower one."""
        items = self._has_many_scores
        if not items.any():
            return items
        by_score = self._as_turned
        means, counts = by_score.means * self.signs[:, np.newaxis], by_score.cells.counts
        found = np.zeros_like(items)
        for code in range(1, counts.shape[1]):
            fall = means[:, :code] - means[:, [code]]
            error = np.sqrt(1 / counts[:, :code].clip(1) + 1 / counts[:, [code]].clip(1))
            found |= ((fall > _FALL_WITHIN) & (fall > _DISORDER_Z * error)).any(axis=1)
        return found & items


_KEY = Remedy("If they are options, give the right ones in", "key")
_OR = SCORING._replace(words="Or give each value its score in")


def _is_a_sum(scores: np.ndarray, item: int, may_be_part: Flags) -> bool:
    """Whether items with fewer scores explain nearly all of a column, as of no real item."""
    scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
    centred = scores - scores.mean(axis=0)
    column, parts = centred[:, item], centred[:, may_be_part & centred.any(axis=0)]
    if parts.shape[1] > min(_MOST_PARTS, len(parts) - FEWEST_ANSWERS):
        likeliest = np.argsort(-abs(column @ parts))[: len(parts) // 10]
        parts = np.column_stack([parts.sum(axis=1), parts[:, likeliest]])
    if not parts.shape[1] or not column.any():
        return False
    products = (parts.T @ parts).astype(np.float64) + 1e-3 * np.eye(parts.shape[1])
    residuals = column - parts @ np.linalg.solve(products, column @ parts)
    unexplained = (residuals @ residuals / (len(parts) - parts.shape[1] - 1)) / column.var(ddof=1)
    return bool(1 - unexplained > _SHARE_EXPLAINED_IN_A_SUM)
