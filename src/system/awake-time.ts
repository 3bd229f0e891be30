export const TICK_MS = 250;
/** A tick that is later than this means that the process was stopped, or the machine slept. */
const LONGEST_TICK_MS = 4 * TICK_MS;

/** Call what it returns on every tick, for the milliseconds that this process has been awake since the last. */
export function awakeStopwatch(): () => number {
  let last = performance.now();
  return () => {
    const elapsed = performance.now() - last;
    last += elapsed;
    return elapsed > LONGEST_TICK_MS ? TICK_MS : elapsed;
  };
}

/** Like `setTimeout`, but time asleep does not count. Returns the function that cancels it. */
export function afterAwakeTime(milliseconds: number, action: () => void): () => void {
  const lap = awakeStopwatch();
  let left = milliseconds;
  let timer = setTimeout(tick, Math.min(left, TICK_MS));
  function tick(): void {
    left -= lap();
    if (left > 0) timer = setTimeout(tick, Math.min(left, TICK_MS));
    else action();
  }
  return () => clearTimeout(timer);
}
