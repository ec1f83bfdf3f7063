import math


def test_the_usual_loop_writes_known_values_and_gives_a_verdict(machine):
    machine.variables["CUDA_VISIBLE_DEVICES"] = "0"
    written, verdicts, text = machine.python("""
        from gpuwhy import CudaDevice, ResourceMetricCollector, add_scalar_dict
        class Writer(dict):
            def add_scalar(self, tag, value, global_step=None, walltime=None):
                self[tag] = [value, global_step]
        writer = Writer()
        collector = ResourceMetricCollector(devices=CudaDevice.all(), interval=0.2)
        with collector(tag="train"):
            for step in range(3):
                with collector(tag="batch"):
                    time.sleep(0.2 * (2 - step))
                    add_scalar_dict(writer, "resources", collector.collect(), global_step=step)
        time.sleep(0.5)
        report = collector.verdict()
        say(writer)
        say([[gpu.verdict, gpu.basis, gpu.samples > 0] for gpu in report.gpus])
        say(str(report))
    """)
    assert written["resources/train/batch/cuda:0 (gpu:0)/sm_activity (%)/mean"] == [90, 2]
    assert not any("fan_speed" in key or "pid:" in key for key in written)
    assert verdicts == [["busy", "counters", True]]
    assert text.startswith("GPU 0: busy.") and "No sample" not in text


def test_with_no_gpu_it_warns_once_and_gives_the_host(machine):
    machine.settings["init_error"] = 9
    keys, gpus = machine.python("""
        import warnings, gpuwhy
        warnings.simplefilter("always")
        gpuwhy.ResourceMetricCollector(gpuwhy.CudaDevice.all())
        collector = gpuwhy.ResourceMetricCollector([gpuwhy.CudaDevice(0)])
        with collector(tag="a"):
            say(list(collector.collect()))
        say(collector.verdict().gpus + gpuwhy.check().gpus)
    """)
    assert "a/host/memory_used (GiB)/mean" in keys and not any("gpu:" in key for key in keys)
    assert gpus == []
    assert machine.errors.count("NoGpuWarning") == 1 and "script.py" in machine.errors


def test_tags_do_not_wait_for_a_hung_gpu_whose_values_turn_unknown(machine):
    machine.gpus[0]["later"] = [{"at_ms": 1500, "hangs_in": "nvmlDeviceGetPowerUsage"}]
    [(rounds, hung, healthy)] = machine.python("""
        import gpuwhy
        collector = gpuwhy.ResourceMetricCollector(interval=0.2)
        for rounds in range(3000):
            with collector(tag="a"):
                powers = [collector.collect()[f"a/gpu:{i}/power_usage (W)/last"] for i in (0, 1)]
            if math.isnan(powers[0]) and not math.isnan(powers[1]):
                break
            time.sleep(0.01)
        say([rounds, *powers])
    """)
    assert rounds > 0 and math.isnan(hung) and healthy == 601


def test_sampling_goes_on_while_the_gil_is_held(machine):
    machine.gpus[0]["later"] = [{"at_ms": 2500, "power": 100}, {"at_ms": 3500, "power": 600}]
    assert machine.python("""
        import ctypes, gpuwhy
        collector = gpuwhy.ResourceMetricCollector(interval=0.2).activate("a")
        ctypes.PyDLL(None).sleep(4)
        say(collector.collect()["a/gpu:0/power_usage (W)/min"])
    """) == [100]


def test_forks_and_spawned_workers_sample_for_themselves(machine):
    assert machine.python("""
        import multiprocessing, threading, gpuwhy
        def work(collector):
            began = time.time()
            with collector(tag="worker"):
                while max(v for k, v in collector.collect().items() if "last_t" in k) < began:
                    time.sleep(0.05)
                assert collector.verdict().gpus[0].verdict == "busy"
        def hammer():
            while True:
                with collector(tag="busy"):
                    collector.collect()
        if __name__ == "__main__":
            collector = gpuwhy.ResourceMetricCollector(interval=0.2).activate("train")
            threading.Thread(target=hammer, daemon=True).start()
            workers = [multiprocessing.get_context(how).Process(target=work, args=[collector])
                       for how in ["fork"] * 4 + ["spawn"]]
            [worker.start() for worker in workers], [worker.join() for worker in workers]
            work(collector)
            say([worker.exitcode for worker in workers])
    """) == [[0] * 5]


def test_each_thread_nests_its_own_tags(machine):
    assert machine.python("""
        import gpuwhy
        from concurrent.futures import ThreadPoolExecutor
        collector = gpuwhy.ResourceMetricCollector(interval=0.2)
        def work(number):
            with collector(tag="load"), collector(tag=str(number)):
                return f"train/load/{number}/duration (s)" in collector.collect()
        with collector(tag="train"), ThreadPoolExecutor(8) as pool:
            say(all(pool.map(work, range(500))))
            say("train/duration (s)" in pool.submit(collector.collect).result())
    """) == [True, True]


def test_daemonize_ends_when_told(machine):
    assert machine.python("""
        import gpuwhy
        seen = []
        def on_collect(metrics):
            seen.append(metrics["metrics-daemon/gpu:1/fan_speed (%)/mean"])
            return len(seen) < 3
        collector = gpuwhy.ResourceMetricCollector()
        collector.daemonize(on_collect, 0.05, on_stop=lambda _: say(seen)).join()
    """) == [[40, 40, 40]]


def test_helpers_come_back_after_a_kill_and_end_with_their_collector(machine):
    assert machine.python("""
        import gpuwhy, psutil
        def helpers():
            return [one for one in psutil.process_iter(["name", "environ"])
                    if one.info["name"] != "python"
                    and (one.info["environ"] or {}).get("FAKE_GPUS") == os.environ["FAKE_GPUS"]]
        collector = gpuwhy.ResourceMetricCollector(interval=0.2).activate("a")
        say(len([one.kill() for one in reversed(helpers())]))
        killed = time.time() + 0.5
        while collector.collect()["a/last_timestamp"] < killed:
            time.sleep(0.1)
        del collector
        while helpers():
            time.sleep(0.1)
    """) == [2]


def test_cuda_numbers_a_mixed_machine_and_mig_instances_have_scopes(machine):
    machine.gpus[1]["name"] = "Tesla T4"
    machine.gpus[2]["mig"] = [
        {
            "uuid": "MIG-1",
            "gpu_instance": 1,
            "compute_instance": 0,
            "total_mib": 9000,
            "used_mib": 10,
            "processes": [],
        }
    ]
    machine.variables["CUDA_VISIBLE_DEVICES"] = "1"
    assert machine.python("""
        from gpuwhy import CudaDevice, Device, ResourceMetricCollector
        say([[one.cuda_index, one.name()] for one in CudaDevice.all()])
        collector = ResourceMetricCollector([Device((2, 0))]).activate("a")
        say(collector.collect()["a/gpu:(2, 0)/memory_used (MiB)/last"])
    """) == [[[0, "Tesla T4"]], 10]


def test_check_and_explain_give_objects_and_clear_errors(machine):
    machine.run(machine.program, "record", "--demo", "--duration", "5", "-o", "-odd name")
    checked, explained, *errors = machine.python("""
        import gpuwhy, pathlib, signal
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        gpu, = gpuwhy.check([1], duration=0.3).gpus
        say([gpu.index, gpu.processes[0].memory_mib, gpu["readings"]["power_w"]])
        say(gpuwhy.explain(pathlib.Path("-odd name")).gpus[0].verdict)
        for wrong in (lambda: gpuwhy.explain("absent"), lambda: gpuwhy.check([7]),
                      lambda: gpuwhy.ResourceMetricCollector([gpuwhy.CudaDevice(7)]),
                      lambda: gpuwhy.ResourceMetricCollector().collect()):
            try:
                wrong()
            except gpuwhy.Error as error:
                say(str(error))
    """)
    assert checked == [1, 19000, 601] and explained == "underfilled"
    assert len(errors) == 4
    for error, cause in zip(
        errors, ["No such file", "7", "there is no cuda:7", "no tag is active"]
    ):
        assert cause in error
