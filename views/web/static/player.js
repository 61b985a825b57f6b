// The server draws each frame, so a session of any length costs the browser one screen.
const [play, scrubber, clock, speed, skip, terminal, trouble] =
  ["play", "scrubber", "clock", "speed", "skip", "terminal", "trouble"].map((id) => document.getElementById(id));
const TICK_MS = 80, LONGEST_PAUSE = 1.5;
let at = Number(scrubber.value), shown = { at: Infinity, next: null }, timer = null, fetching = false;

const length = () => Number(scrubber.max);
const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const isCurrent = () => at === shown.at || (at > shown.at && shown.next !== null && at < shown.next);

function placeMarks() {
  for (const mark of document.querySelectorAll(".marks button")) {
    mark.style.left = `${Math.min(100, (100 * mark.dataset.at) / (length() || 1))}%`;
  }
}

async function draw() {
  if (fetching) return;
  fetching = true;
  try {
    while (!isCurrent()) {
      const wanted = at, frame = await (await fetch(`frame?at=${wanted}`)).json();
      if (frame.error) throw new Error(frame.error);
      terminal.innerHTML = frame.html;
      shown = { at: wanted, next: frame.next };
      if (frame.seconds > length()) {
        scrubber.max = frame.seconds;
        placeMarks();
      }
    }
    trouble.hidden = true;
  } catch (error) {
    pause();
    trouble.textContent = `The screen cannot be drawn: ${error.message}`;
    trouble.hidden = false;
  }
  fetching = false;
}

function seek(seconds) {
  scrubber.value = at = Math.min(seconds, length());
  clock.value = `${minutes(at)} / ${minutes(length())}`;
  draw();
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function tick() {
  if (fetching) return;
  if (at >= length()) return pause();
  const skipTo = skip.checked ? (shown.next ?? length()) - LONGEST_PAUSE : 0;
  seek(Math.max(at + (TICK_MS / 1000) * speed.value, skipTo));
}

play.addEventListener("click", () => {
  if (timer) return pause();
  if (at >= length()) seek(0);
  timer = setInterval(tick, TICK_MS);
  play.textContent = "Pause";
});
scrubber.addEventListener("input", () => seek(Number(scrubber.value)));
for (const button of document.querySelectorAll("[data-at]")) {
  button.addEventListener("click", () => {
    pause();
    seek(Number(button.dataset.at));
  });
}
placeMarks();
seek(at);
