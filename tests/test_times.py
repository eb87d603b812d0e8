from datetime import datetime, timedelta

import pytest

from lb_plugins.times import Clock, date_time, duration_s, time_zone


@pytest.mark.parametrize("text", ["90", " 90.0 s", "1,5 min", "1:30", "0:01:30.0", "0.025h"])
def test_durations_as_people_type_them(text):
    assert duration_s(text) == pytest.approx(90)


@pytest.mark.parametrize("text", ["", "nan", "inf", "1:75", "soon", "1.2.3"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a time"):
        duration_s(text)


def test_dates_and_zones():
    assert date_time("2024/5/1 9:05") == date_time("2024-05-01T09:05:00") == datetime(2024, 5, 1, 9, 5)
    assert time_zone("utc-3:30").utcoffset(None) == -timedelta(hours=3.5)
    assert str(time_zone("america/new york")) == "America/New_York"


def test_a_time_is_read_the_one_way_that_falls_in_the_recording():
    clock = Clock(datetime(2024, 5, 1, 23, 30))
    assert [clock.resolve(text, 0, 3600) for text in ("0:50:00", "2024-05-02 00:10", "600")] == [
        3000, 2400, 600,
    ]  # fmt: skip
    assert clock.resolve("23:45:00", 0, 3600) == 900
    with pytest.raises(ValueError, match="can mean 2 moments"):
        clock.resolve("0:10:00", 0, 3600)
    with pytest.raises(ValueError, match="can mean 2 moments"):
        Clock(datetime(2024, 5, 1, 8)).resolve("19:00", 0, 36_000)


def test_the_clock_is_right_when_summer_time_ends():
    clock = Clock(datetime(2024, 10, 27, 1, tzinfo=time_zone("Europe/Berlin")))
    assert [clock.at(hours * 3600).hour for hours in range(4)] == [1, 2, 2, 3]
    assert clock.seconds(datetime(2024, 10, 27, 3)) == 3 * 3600
    assert clock.resolve("2024-10-27 02:30+01:00", 0, 1e5) == 2.5 * 3600
    with pytest.raises(ValueError, match="clocks change"):
        clock.seconds(datetime(2024, 10, 27, 2, 30))
