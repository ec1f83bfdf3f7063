/* Prints the mean of every metric for each step of a loop, and then the verdict on the whole. */
#define _POSIX_C_SOURCE 200809L
#include <gpuwhy.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static void do_a_step(void) {
  const struct timespec time = {0, 300000000};
  nanosleep(&time, NULL); /* Your kernels go here. */
}

static void print_means(gpuwhy_collector* collector) {
  gpuwhy_metrics* metrics = gpuwhy_collect(collector);
  for (size_t i = 0; metrics != NULL && i < metrics->count; ++i) {
    if (strstr(metrics->keys[i], "/mean"))
      printf("%s = %g\n", metrics->keys[i], metrics->values[i]);
  }
  gpuwhy_free(metrics);
}

int main(void) {
  gpuwhy_collector* collector = gpuwhy_collector_open("cuda", NULL, 0, 0.2);
  if (collector == NULL) {
    fprintf(stderr, "%s\n", gpuwhy_last_error());
    return 1;
  }
  gpuwhy_activate(collector, "solve");
  for (int step = 0; step < 3; ++step) {
    gpuwhy_activate(collector, "step");
    do_a_step();
    print_means(collector);
    gpuwhy_deactivate(collector, "step");
  }
  char* json = gpuwhy_verdict(collector, "solve");
  puts(json != NULL ? json : gpuwhy_last_error());
  gpuwhy_free(json);
  gpuwhy_collector_close(collector);
  return 0;
}
