"""Our event files, read by TensorBoard itself."""

import time

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def scalars(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def test_events_of_a_run_survive_a_kill(machine):
    run = machine.start(
        machine.program, "run", "--tensorboard", "a/b", "--", "sh", "-c", "echo; sleep 9"
    )
    run.stdout.readline()
    while len(scalars(machine.folder / "a/b").get("gpu:1/sm_activity (%)", [])) < 3:
        assert run.poll() is None
        time.sleep(0.1)
    run.kill()
    series = scalars(machine.folder / "a/b")
    power = series["gpu:1/power_usage (W)"]
    assert {event.value for event in power} == {601}
    assert [event.step for event in power] == sorted(event.step for event in power)
    assert abs(power[-1].wall_time - time.time()) < 60
    assert "host/cpu_percent (%)" in series and "gpu:0/fan_speed (%)" not in series


def test_a_recording_is_converted(machine):
    machine.run(machine.program, "record", "--demo", "--duration", "300", "-o", "demo")
    machine.run(machine.program, "export", "demo", "-i", "1", "--tensorboard", "events")
    series = scalars(machine.folder / "events")
    assert all(tag.startswith("simulated ") for tag in series)
    assert [event.step for event in series["simulated gpu:1/sm_activity (%)"]] == list(range(300))
