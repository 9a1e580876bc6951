"""A fault in one channel's arithmetic stops no other, and is told."""

from unittest import mock

import numpy as np

from monitor import Flag
from monitor.channel.detector import Detector
from monitor.learning import baseline
from monitor.site.shared import Shared
from tests.monitor.sites import Gauges, on, replayed


def test_a_channel_that_fails_has_an_alarm_and_goes_on_and_no_other_notices():
    gauges, end_batch = Gauges(2, 560), Detector.end_batch
    gauges.move(4, 530)

    def failing(detector, *arguments):
        if detector.settings.name == "g0" and on(450) < detector.time < on(480):
            raise np.linalg.LinAlgError("singular")
        return end_batch(detector, *arguments)

    with mock.patch.object(Detector, "end_batch", failing):
        run = replayed(gauges.settings(grouped=False), gauges.readings(), map(on, range(400, 560, 5)), restore=True)
    assert {alarm.id: alarm.cleared is None for alarm in run.alarms} == {
        "g0-failed-1": False,
        "g0-movement-1": True,
        "g1-movement-1": True,
    }
    assert (Flag.FAILED in run.rows("g0").flags, Flag.FAILED in run.rows("g1").flags) == (True, False)


def test_a_fit_or_a_refit_that_fails_is_an_alarm():
    fit = baseline._fit

    def failing(job):
        return 1 / 0 if job.since or job.settings.name == "g0" else fit(job)

    with mock.patch.object(baseline, "_fit", failing):
        alarms = Gauges(2, 800).run(grouped=False).alarms
    assert [(alarm.id, "ZeroDivisionError" in alarm.message) for alarm in alarms] == [
        ("g0-baseline-1", True),
        ("g1-refit-1", True),
    ]


def test_a_group_that_fails_leaves_its_members_watched():
    gauges = Gauges(3, 480)
    gauges.move(4, 450, ["g1"])
    with mock.patch.object(Shared, "split", side_effect=IndexError):
        assert {alarm.id for alarm in gauges.run().alarms} == {"all-failed-1", "g1-movement-1"}
