/* gpuwhy's C API: metrics and verdicts from inside a program. See docs/library.md.
 *
 * The calling process never loads the driver: a helper process does, and a thread here takes its
 * samples. Any function may be called from any thread, and in the child of a fork. One that fails
 * gives NULL or -1, and gpuwhy_last_error() says why. Later releases only add to this file. */
#ifndef GPUWHY_H
#define GPUWHY_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's release, as "1.2.3". */
const char* gpuwhy_version(void);

/* Why the calling thread's last failed call failed. Valid until its next failure. */
const char* gpuwhy_last_error(void);

/* Frees a text or a gpuwhy_metrics that this library returned. NULL is ignored. */
void gpuwhy_free(void* result);

/* ---- Metrics under tags */

typedef struct gpuwhy_collector gpuwhy_collector;

/* Starts sampling, and waits for the first sample. A machine with no GPU is no failure: then there
 * are only the host's metrics, and gpuwhy_collector_warning() says why.
 *
 * `devices` is a list with commas of indexes, UUIDs, bus ids or "cuda:N"; "cuda" is all that CUDA
 * shows, and NULL is every GPU. GPU processes have metrics if they descend from one of `root_pids`;
 * NULL is this process. `interval_s` is above 0; one below 0.2 is taken as 0.2. */
gpuwhy_collector* gpuwhy_collector_open(const char* devices, const int64_t* root_pids,
                                        size_t root_pid_count, double interval_s);

/* No other call on the collector may be running or follow. NULL is ignored. */
void gpuwhy_collector_close(gpuwhy_collector* collector);

/* Why it reads no GPU; NULL if it does. Free the text with gpuwhy_free(). */
char* gpuwhy_collector_warning(gpuwhy_collector* collector);

/* Starts a tag inside the calling thread's innermost one. A thread's first tag goes inside the
 * innermost one of the thread that opened the collector. Fails if this thread has it open. */
int gpuwhy_activate(gpuwhy_collector* collector, const char* tag);

/* Ends a tag, or starts its statistics anew, together with those that its thread started inside it.
 * NULL is the current tag: the thread's innermost or, if it has none, the latest of any thread.
 * With NULL and no tag at all, they do nothing. */
int gpuwhy_deactivate(gpuwhy_collector* collector, const char* tag);
int gpuwhy_clear(gpuwhy_collector* collector, const char* tag);

typedef struct gpuwhy_metrics {
  size_t count;
  const char* const* keys; /* As "train/batch/gpu:0/power_usage (W)/mean". */
  const double* values;    /* NaN where a value is unknown. */
} gpuwhy_metrics;

/* The current tag's statistics so far. Like the three functions above, it never waits for the
 * driver. Fails if no tag is active. */
gpuwhy_metrics* gpuwhy_collect(gpuwhy_collector* collector);

/* ---- Answers, as the JSON of docs/json.md */

/* The verdict on the time in a tag. NULL is the outermost tag or, if none is active, the outermost
 * one that ended last. */
char* gpuwhy_verdict(gpuwhy_collector* collector, const char* tag);

/* `gpuwhy --json`: watches for that long. `devices` is as for -i; NULL is every GPU. */
char* gpuwhy_check(const char* devices, double duration_s);

/* `gpuwhy explain --json` on a file or folder. */
char* gpuwhy_explain(const char* path);

/* "devices" lists each GPU and MIG instance: index, mig_index, cuda_index, uuid, pci_bus_id and
 * name. Where there is none, "warnings" says why. */
char* gpuwhy_devices(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
