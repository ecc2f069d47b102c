// Keeps the device busy for about 200 microseconds, in which the host queues what is to be timed.
extern "C" __global__ void pause() {
  await_inputs();
  for (int i = 0; i < 20; i++) __nanosleep(10000);
}
