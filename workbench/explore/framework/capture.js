// The recorder's view. Media travel only in custom messages, which no notebook stores.
const METER_RANGE_DB = 60;
const METER_DECAY = 0.99; // per block of 128 samples
const CLIPPING_LEVEL = 0.99;
const TICK_MS = 100;
const FILE_ADVICE = "or drop files on the preview.";
const DEVICE_ERRORS = {
  NotAllowedError: `Permission was refused. Allow the microphone and camera in the address bar, ${FILE_ADVICE}`,
  NotFoundError: `No microphone or camera was found. Connect one, ${FILE_ADVICE}`,
  NotReadableError: `The microphone or camera is in use. Close the other program, ${FILE_ADVICE}`,
  SecurityError: `Recording requires localhost or HTTPS. Open this page there, ${FILE_ADVICE}`,
};
const TEMPLATE = `
  <div class="workbench-preview">
    <video muted playsinline autoplay></video><img alt="Recorded image" hidden>
    <span>Press Start, or drop a video, or audio and a photo</span>
  </div>
  <meter aria-label="Microphone level" high="0.98" optimum="0.5"></meter><audio controls></audio>
  <div class="workbench-actions">
    <button name="start">Start</button><button name="choose">Files…</button>
    <button name="record">Record</button><button name="cancel">Cancel</button>
    <button name="stop">Stop</button>
    <button name="submit">Submit</button><button name="retake">Retake</button><button name="discard">Discard</button>
  </div>
  <div class="workbench-status tex2jax_ignore" role="status" tabindex="-1"></div>
  <input type="file" multiple hidden>`;
const BUTTONS_BY_STATE = {
  idle: ["start", "choose"],
  busy: [],
  preview: ["record", "cancel"],
  recording: ["stop"],
  review: ["submit", "retake", "discard"],
};

function setSource(element, blob) {
  URL.revokeObjectURL(element.src);
  element.hidden = !blob;
  if (blob) element.src = URL.createObjectURL(blob);
  else element.removeAttribute("src");
  element.load?.();
}

function describeTake({ audio, frames }) {
  const audioText = audio ? `${(audio.signal.length / audio.rateHz).toFixed(1)} s of audio` : "No audio";
  const imageText = frames.length === 1 ? "1 image" : `${frames.length || "no"} images`;
  const clippedCount = audio?.signal.filter((value) => Math.abs(value) > CLIPPING_LEVEL).length;
  const isClipped = clippedCount > audio?.signal.length / 1000;
  return `${audioText} and ${imageText}.${isClipped ? " The audio is clipped: move back and retake." : ""}`;
}

function render({ model, el }) {
  if (model.get("in_app")) ensureXsrfCookie();
  el.classList.add("workbench-capture");
  el.innerHTML = TEMPLATE;
  const [video, image, meter, player, status, input] =
    ["video", "img", "meter", "audio", "[role=status]", "input"].map((query) => el.querySelector(query));
  const buttons = Object.fromEntries([...el.querySelectorAll("button")].map((item) => [item.name, item]));
  let devices = null;
  let recording = null;
  let take = null;
  let level = 0;
  let isRemoved = false;

  function setState(state, text = "", isError = false) {
    const hasFocus = el.contains(document.activeElement);
    el.dataset.state = state;
    for (const [name, button] of Object.entries(buttons)) button.hidden = !BUTTONS_BY_STATE[state].includes(name);
    // Hiding the focused button would send the next key press to the notebook.
    if (hasFocus) (buttons[BUTTONS_BY_STATE[state][0]] ?? status).focus({ preventScroll: true });
    status.textContent = text;
    status.classList.toggle("workbench-failure", isError);
  }

  function showMedia(audioBlob, imageBlob) {
    setSource(player, audioBlob);
    setSource(image, imageBlob);
  }

  function handleBlock(block) {
    recording?.blocks.push(block);
    level = block.reduce((peak, value) => Math.max(peak, Math.abs(value)), METER_DECAY * level);
    meter.value = Math.max(0, 1 + (20 * Math.log10(level)) / METER_RANGE_DB);
  }

  function closeDevices() {
    recording?.timers.forEach(clearInterval);
    devices?.close();
    recording = devices = video.srcObject = null;
  }

  function reset(text = "", isError = false) {
    closeDevices();
    take = null;
    showMedia(null, null);
    setState("idle", text, isError);
  }

  /** Discard the take, and tell the kernel that the preview is free for its playback. */
  function returnToPlayback(text = "") {
    reset(text);
    model.send({ type: "ready" });
  }

  function review(newTake) {
    take = newTake;
    showMedia(take.audio && encodeWav(take.audio), take.frames[take.frames.length >> 1]);
    setState("review", describeTake(take));
  }

  async function startPreview() {
    reset();
    setState("busy", "Waiting for the microphone and camera…");
    try {
      devices = await openDevices(handleBlock);
    } catch (error) {
      return reset(DEVICE_ERRORS[error.name] ?? `Cannot record (${error.message}). Try again, ${FILE_ADVICE}`, true);
    }
    if (isRemoved) return closeDevices();
    video.srcObject = devices.stream;
    const hasCamera = devices.stream.getVideoTracks().length > 0;
    const hasMicrophone = devices.stream.getAudioTracks().length > 0;
    if (hasCamera) await waitForEvent(video, "loadeddata");
    if (!hasCamera) return setState("preview", "No camera: record, and then drop a photo on the preview.");
    if (!hasMicrophone) return setState("preview", "No microphone: record, and then drop audio on the preview.");
    setState("preview", "Face the camera, and check that the meter moves.");
  }

  function startRecording() {
    const durationMs = 1000 * model.get("duration_s");
    const fps = model.get("fps");
    const startTime = performance.now();
    const frames = [];
    function captureFrame() {
      if (video.videoWidth) frames.push(encodeFrame(video));
    }
    function updateCountdown() {
      const remainingMs = startTime + durationMs - performance.now();
      if (remainingMs <= 0) stopRecording();
      else status.textContent = `Recording: ${Math.ceil(remainingMs / 1000)} s left`;
    }
    recording = { blocks: [], frames, timers: [setInterval(updateCountdown, TICK_MS)] };
    if (fps) recording.timers.push(setInterval(captureFrame, 1000 / fps));
    captureFrame();
    setState("recording", "Recording");
  }

  async function stopRecording() {
    const { blocks, frames } = recording;
    const audio = blocks.length ? { signal: concatenateBlocks(blocks), rateHz: devices.rateHz } : null;
    closeDevices();
    setState("busy");
    review({ audio, frames: await Promise.all(frames) });
  }

  /** Read files into the take. A modality that they lack stays as it is. */
  async function readFiles(files) {
    if (!files.length || ["busy", "recording"].includes(el.dataset.state)) return;
    closeDevices();
    setState("busy", "Reading…");
    try {
      const { audio, frames } = await decodeFiles(files, model.get("fps"), model.get("max_duration_s"));
      review({ audio: audio ?? take?.audio ?? null, frames: frames.length ? frames : (take?.frames ?? []) });
    } catch (error) {
      setState(take ? "review" : "idle", error.message, true);
    }
    input.value = "";
  }

  async function submitTake() {
    setState("busy", "Working…");
    // One message per part stays below the server's WebSocket message limit.
    const parts = take.frames.map((frame) => ["frame", frame]);
    if (take.audio) parts.push(["audio", encodeWav(take.audio)]);
    const buffers = await Promise.all(parts.map(([, blob]) => blob.arrayBuffer()));
    model.send({ type: "begin" });
    parts.forEach(([type], index) => model.send({ type }, undefined, [buffers[index]]));
    const { text, is_error: isError } = await sendRequest(model, { type: "submit" });
    if (isError) return setState("review", text, true);
    returnToPlayback(text);
  }

  function handleMessage(message, buffers) {
    if (message.type !== "playback" || el.dataset.state !== "idle") return;
    const [audioBlob, imageBlob] = buffers.map((buffer) => new Blob([buffer]));
    showMedia(audioBlob, imageBlob);
  }

  buttons.start.onclick = buttons.retake.onclick = startPreview;
  buttons.cancel.onclick = buttons.discard.onclick = () => returnToPlayback();
  buttons.record.onclick = startRecording;
  buttons.stop.onclick = stopRecording;
  buttons.submit.onclick = submitTake;
  buttons.choose.onclick = () => input.click();
  input.onchange = () => readFiles([...input.files]);
  el.ondragover = cancelEvent;
  el.ondrop = (event) => {
    cancelEvent(event);
    readFiles([...event.dataTransfer.files]);
  };
  model.on("msg:custom", handleMessage);
  returnToPlayback();
  return () => {
    isRemoved = true;
    reset();
  };
}

export default withRecovery({ render });
