import threading


class Background:
    """Calls `step` again and again in a thread, with a pause between, until it is stopped."""

    def __init__(self, step, pause_s):
        self._stopped = threading.Event()
        self._failure = None
        self._thread = threading.Thread(target=self._repeat, args=(step, pause_s), daemon=True)
        self._thread.start()

    def check(self):
        if self._failure:
            raise self._failure

    def cancel(self):
        self._stopped.set()

    def stop(self):
        """Lets the step in hand finish."""
        self.cancel()
        self._thread.join()
        self.check()

    def _repeat(self, step, pause_s):
        try:
            while not self._stopped.wait(pause_s):
                step()
        except Exception as failure:
            self._failure = failure
