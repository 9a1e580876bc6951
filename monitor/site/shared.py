"""What a group's members share. It splits each round into their common movement and each one's difference.

Both are fixed linear mixes of the readings, so no movement is lost in them, and each is then watched as a channel is.
A plain fit to the drivers and the date serves only to stand in for a member that is missing or has moved on its own.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.learning.fitted import BaselineError
from monitor.learning.history import History
from monitor.model.features import Feature
from monitor.model.terms.season import Season
from monitor.times import ALL_SEASONS, DAY, DAYS_A_YEAR, NEVER

_FEWEST_ROUNDS = 30  # in the baseline, for a member's share of the noise to be known
_LAGS_IN_THE_BASELINE, _HARMONICS, _RIDGE = 8, 2, 1e-3
_MEMORY, _RECENT, _SETTLING = 20, 4, 30  # rounds: over which a member's level and misfit are averaged, and a stray's
_WILD, _LATELY = 4.5, 2.0  # standard deviations of a reading from the others: at once, and of late
_STRAYED = 6.0  # and those of its level
_PLAINLY = 1.2  # times as much as any neighbour that went the other way
_CLIPPED = 3.5
_OWN_DOUBT = 0.5  # of a member's own variance, which is added so that the weights do not fit chance
_ALIKE = 1e4  # times the largest variance: room for all to move alike, so that this cancels in each difference


@dataclass(frozen=True)
class Terms:
    """The plain fit's columns: a constant, the drivers with their lags and, given a year, the season and a trend."""

    origin: int
    features: list[Feature]
    means: Floats
    spreads: Floats
    has_seasons: bool

    @staticmethod
    def of(history: History) -> "Terms":
        length = np.ptp(history.times) / DAY
        names = [name for name in history.names if name.lag * _LAGS_IN_THE_BASELINE < length]
        names = [name for name in names if np.ptp(history.columns([name]))]
        columns = history.columns(names)
        return Terms(
            int(history.times[-1]), names, columns.mean(axis=0), columns.std(axis=0), bool(length > ALL_SEASONS)
        )

    def at(self, times: Ints, features: Floats) -> Floats:
        days = (times - self.origin) / DAY
        dated = [Season().columns(days, 2 * _HARMONICS), days / DAYS_A_YEAR] if self.has_seasons else []
        return np.column_stack([np.ones(len(days)), (features - self.means) / self.spreads, *dated])


@dataclass
class Shared:
    """Arrays are by member, in the members' unit. `levels` and `strayed` are of their residuals from the plain fit."""

    terms: Terms
    weights: Floats  # (terms, members)
    is_known: Mask  # it had enough readings in the baseline
    covariance: Floats  # of the residuals' changes from round to round
    scatter: Floats  # of a member about what the others say of it
    wander: Floats  # and of its level
    levels: Floats
    recent: Floats  # its misfit of late, in standard deviations
    strayed: Floats  # what it has moved on its own, which must not pull the others' differences or the mean
    settling: Ints  # for how many more readings that is being measured
    renewed: Ints  # when its sensor was changed, until its next reading; otherwise NEVER

    def __post_init__(self) -> None:
        self._given = lru_cache(16)(self._from_others)
        self._from_all = self._given(self.is_known.tobytes())
        precisions = self.is_known / self.covariance.diagonal()
        self._shares = precisions / precisions.sum()

    @staticmethod
    def fit(history: History, table: Floats) -> "tuple[Shared, Floats, Floats]":
        """`table` is the baseline's rounds. Returns also what `split` makes of them."""
        is_known = np.isfinite(table).sum(axis=0) >= _FEWEST_ROUNDS
        if is_known.sum() < 2:
            raise BaselineError(f"fewer than two of its channels have {_FEWEST_ROUNDS} readings in common rounds")
        terms, count = Terms.of(history), len(is_known)
        design = terms.at(history.times, history.columns(terms.features))
        weights, residuals = _plain_fit(
            design, history.times[:, None] < np.array(history.breaks, np.int64), table, is_known
        )
        is_read = np.isfinite(residuals)
        means = np.nansum(residuals, axis=1) / np.maximum(is_read.sum(axis=1), 1)
        filled, zeros = np.where(is_read, residuals, means[:, None]), np.zeros(count)
        shared = Shared(
            terms,
            weights,
            is_known,
            _covariance(filled),
            scatter=zeros,
            wander=zeros,
            levels=zeros.copy(),
            recent=zeros.copy(),
            strayed=zeros.copy(),
            settling=np.zeros(count, np.int64),
            renewed=np.full(count, NEVER),
        )
        differences = filled - filled @ shared._from_all.T
        blocks = np.array_split(differences, max(len(differences) // (2 * _MEMORY), 2))
        shared.scatter = np.array(
            [_spread(column[rows]) for column, rows in zip(differences.T, is_read.T, strict=True)]
        )
        shared.wander = np.maximum(
            np.std([block.mean(axis=0) for block in blocks], axis=0), shared.scatter / np.sqrt(2 * _MEMORY)
        )
        return shared, *shared._split(history.times, residuals, design @ weights)

    @property
    def leaks(self) -> Floats:
        """The most that one member's movement can add to the mean, and then to each other's difference."""
        unseen = np.maximum(_LATELY * self.scatter, _STRAYED * self.wander)
        leaks: Floats = np.max(np.abs(np.vstack([self._shares, self._from_all])) * unseen, axis=1)
        return leaks

    def split(self, times: Ints, features: Floats, table: Floats) -> tuple[Floats, Floats]:
        """The members' weighted mean in each round, and each one's reading less what the others say of it."""
        fitted = self.terms.at(times, features) @ self.weights
        return self._split(times, np.where(self.is_known, table - fitted, np.nan), fitted)

    def _split(self, times: Ints, residuals: Floats, fitted: Floats) -> tuple[Floats, Floats]:
        sound, expected = np.empty((2, *residuals.shape))
        for row, time in enumerate(times.tolist()):
            sound[row], expected[row] = self._take(time, residuals[row])
        return (sound + fitted) @ self._shares, residuals - expected + fitted - fitted @ self._from_all.T

    def _take(self, time: int, residuals: Floats) -> tuple[Floats, Floats]:
        """Each member's residual as the others may rely on it, and as they say that it should be."""
        is_read = np.isfinite(residuals)
        if (is_new := is_read & (self.renewed <= time)).any():
            self.settling[is_new], self.renewed[is_new] = _SETTLING, NEVER
        changes = np.where(is_read, residuals - self.strayed - self.levels, 0)
        is_settling = is_read & (self.settling > 0)
        is_trusted, implied = self._trusted(changes, is_read & ~self._is_unsized)
        trusted, misfits = np.where(is_trusted, changes, implied), is_read * (changes - implied)
        sound, expected = self.levels + trusted, self._from_all @ self.levels + implied
        self.levels += trusted / _MEMORY
        self.recent += (
            np.clip(misfits * ~self._is_unsized / self.scatter, -_CLIPPED, _CLIPPED) - self.recent
        ) / _RECENT
        if is_settling.any():
            self.strayed += is_settling * misfits / (_SETTLING + 1 - self.settling)  # their mean, since it strayed
            self.settling -= is_settling if self._is_minority(self._is_unsized) else self.settling
        self._set_a_stray_aside()
        return sound, expected

    def _trusted(self, changes: Floats, is_read: Mask) -> tuple[Mask, Floats]:
        """Baarda's data snooping: the wildest goes, while most are left. Also what those left imply of each."""
        is_trusted = is_read.copy()
        while True:
            implied = self._given(is_trusted.tobytes()) @ changes
            wildness = is_trusted * np.abs(changes - implied) / self.scatter
            if wildness.max() <= _WILD or 2 * (is_trusted.sum() - 1) <= is_read.sum():
                return is_trusted, implied
            is_trusted[wildness.argmax()] = False

    def _set_a_stray_aside(self) -> None:
        """One that has gone off, quickly or slowly, has no say until the readings have shown how far."""
        differences = self.is_known * (self.levels - self._from_all @ self.levels)
        if np.abs(self.recent).max() > _LATELY:
            member = self._culprit(self.recent)
        elif (np.abs(differences) > _STRAYED * self.wander).any():
            member = self._culprit(differences / self.scatter)
        else:
            return
        if member is not None and self._is_minority(self._is_unsized | (np.arange(len(differences)) == member)):
            self.strayed[member] += differences[member]
            self.levels[member] -= differences[member]
            self.settling[member], self.recent[member] = _SETTLING, 0

    def _culprit(self, misfits: Floats) -> int | None:
        """Its neighbours seem to go the other way, so it must plainly go farthest."""
        member = int(np.abs(misfits).argmax())
        is_rival = self._from_all[:, member] * misfits[member] * misfits < 0
        return member if abs(misfits[member]) > _PLAINLY * np.abs(misfits[is_rival]).max(initial=0) else None

    @property
    def _is_unsized(self) -> Mask:
        return self.settling > _SETTLING - _RECENT

    def _is_minority(self, members: Mask) -> bool:
        return bool(2 * members.sum() < self.is_known.sum())

    def _from_others(self, trusted: bytes) -> Floats:
        """Row i holds the weights that best predict member i from the other trusted ones."""
        rows = np.flatnonzero(np.frombuffer(trusted, bool))
        weights = np.zeros(self.covariance.shape)
        covariance = self.covariance + _ALIKE * self.covariance.diagonal().max()
        precision = np.linalg.inv(covariance[np.ix_(rows, rows)])
        weights[:, rows] = covariance[:, rows] @ precision
        weights[np.ix_(rows, rows)] = np.eye(len(rows)) - precision / precision.diagonal()[:, None]
        return weights


def _plain_fit(design: Floats, before_breaks: Mask, table: Floats, is_known: Mask) -> tuple[Floats, Floats]:
    """The weights of `design`, and the residuals. Each change of a sensor's zero has a step, which is taken out."""
    terms = np.column_stack([design, before_breaks])
    weights, residuals = np.zeros((terms.shape[1], table.shape[1])), np.full(table.shape, np.nan)
    for member in np.flatnonzero(is_known):
        is_read = np.isfinite(table[:, member])
        its_terms, values = terms[is_read], table[is_read, member]
        middle = np.median(values)
        weights[:, member] = np.linalg.solve(
            its_terms.T @ its_terms + _RIDGE * np.eye(len(weights)), its_terms.T @ (values - middle)
        )
        weights[0, member] += middle
        residuals[is_read, member] = values - its_terms @ weights[:, member]
    return weights[: design.shape[1]], residuals


def _spread(values: Floats) -> float:
    """A standard deviation that spikes do not swell, and that is never zero."""
    return float(np.quantile(np.abs(values), 0.9) / 1.645 + 1e-12) if len(values) else 1.0


def _covariance(residuals: Floats) -> Floats:
    """From their changes: slow wander is seen too few times to be told from chance."""
    changes = np.diff(residuals, axis=0)
    common = np.median(changes, axis=1, keepdims=True)
    limits = _CLIPPED * np.array([_spread(column) for column in (changes - common).T])
    changes = common + np.clip(changes - common, -limits, limits)
    variances = np.var(changes - changes.mean(axis=1, keepdims=True), axis=0)
    floor = 1e-6 * np.mean(changes**2) + 1e-24
    covariance: Floats = changes.T @ changes / len(changes) + np.diag(_OWN_DOUBT * variances + floor)
    return covariance
