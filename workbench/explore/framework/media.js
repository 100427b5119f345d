// Acquires media from the microphone and camera, or from files. All decoding is in the browser, so
// that the kernel needs no temporary file. A take is {audio: {signal, rateHz} | null, frames: Blob[]}.
const MAX_IMAGE_SIDE = 640;
const MAX_RATE_HZ = 48000;
const MAX_FILE_BYTES = 200 << 20;
const JPEG_QUALITY = 0.92;
const FRAME_TIMEOUT_MS = 10_000;
// Each of these would change the voice in a way that depends on the browser.
const AUDIO_CONSTRAINTS = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
const VIDEO_CONSTRAINTS = { width: { ideal: 640 }, height: { ideal: 480 }, facingMode: "user" };
const WORKLET_SOURCE = `registerProcessor("forward", class extends AudioWorkletProcessor {
  process([[block]]) {
    if (block) this.port.postMessage(block.slice());
    return true;
  }
});`;

/** Return a stream of both devices, or of the only one that exists. */
async function requestStream() {
  if (!navigator.mediaDevices) throw new DOMException("insecure context", "SecurityError");
  const audio = AUDIO_CONSTRAINTS;
  const video = VIDEO_CONSTRAINTS;
  let lastError;
  for (const constraints of [{ audio, video }, { audio }, { video }]) {
    try {
      return await navigator.mediaDevices.getUserMedia(constraints);
    } catch (error) {
      if (error.name !== "NotFoundError") throw error;
      lastError = error;
    }
  }
  throw lastError;
}

/** Open the devices, and call onBlock with each block of mono audio until close() is called. */
async function openDevices(onBlock) {
  const stream = await requestStream();
  let context = new AudioContext();
  if (context.sampleRate > MAX_RATE_HZ) {
    context.close();
    context = new AudioContext({ sampleRate: MAX_RATE_HZ });
  }
  function close() {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  }
  const url = URL.createObjectURL(new Blob([WORKLET_SOURCE], { type: "text/javascript" }));
  try {
    if (stream.getAudioTracks().length) {
      await context.audioWorklet.addModule(url);
      const options = { channelCount: 1, channelCountMode: "explicit" };
      const node = new AudioWorkletNode(context, "forward", options);
      node.port.onmessage = (event) => onBlock(event.data);
      context.createMediaStreamSource(stream).connect(node).connect(context.destination); // silent output
      context.resume();
    }
  } catch (error) {
    close();
    throw error;
  } finally {
    URL.revokeObjectURL(url);
  }
  return { stream, rateHz: context.sampleRate, close };
}

function concatenateBlocks(blocks) {
  const signal = new Float32Array(blocks.reduce((count, block) => count + block.length, 0));
  let offset = 0;
  for (const block of blocks) {
    signal.set(block, offset);
    offset += block.length;
  }
  return signal;
}

/** Return a JPEG of a video's current frame or of a bitmap, at most MAX_IMAGE_SIDE wide and high. */
function encodeFrame(source) {
  const width = source.videoWidth ?? source.width;
  const height = source.videoHeight ?? source.height;
  const scale = Math.min(1, MAX_IMAGE_SIDE / Math.max(width, height));
  const canvas = new OffscreenCanvas(Math.ceil(scale * width), Math.ceil(scale * height));
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.fillStyle = "white"; // behind transparent pixels
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
}

/** Return a mono 16-bit PCM WAV file. */
function encodeWav({ signal, rateHz }) {
  const pcm = Int16Array.from(signal, (value) => Math.round(32767 * Math.max(-1, Math.min(1, value))));
  const uint32 = (...values) => Uint32Array.from(values);
  const uint16 = (...values) => Uint16Array.from(values);
  const format = ["fmt ", uint32(16), uint16(1, 1), uint32(rateHz, 2 * rateHz), uint16(2, 16)];
  const data = ["data", uint32(pcm.byteLength), pcm];
  return new Blob(["RIFF", uint32(36 + pcm.byteLength), "WAVE", ...format, ...data], { type: "audio/wav" });
}

/** Return the mean of the file's channels, or null if it has no decodable audio. */
async function decodeAudio(file) {
  const context = new OfflineAudioContext(1, 1, MAX_RATE_HZ);
  const buffer = await context.decodeAudioData(await file.arrayBuffer()).catch(() => null);
  if (!buffer) return null;
  const signal = new Float32Array(buffer.length);
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    buffer.getChannelData(channel).forEach((value, index) => {
      signal[index] += value / buffer.numberOfChannels;
    });
  }
  return { signal, rateHz: buffer.sampleRate };
}

/** Resolve with true at the video's next eventName, or with false after an error or a timeout. */
function waitForEvent(video, eventName) {
  return new Promise((resolve) => {
    video.addEventListener(eventName, () => resolve(true), { once: true });
    video.onerror = () => resolve(false);
    setTimeout(() => resolve(false), FRAME_TIMEOUT_MS);
  });
}

/** Return the frames of a video file at fps, or its middle frame if fps is 0. */
async function decodeVideo(file, fps, maxDurationS) {
  const video = Object.assign(document.createElement("video"), { muted: true, preload: "auto" });
  video.src = URL.createObjectURL(file);
  const frames = [];
  if ((await waitForEvent(video, "loadeddata")) && video.videoWidth) {
    const durationS = Math.min(video.duration, maxDurationS);
    const frameCount = Math.max(1, Math.floor(durationS * fps));
    for (let index = 0; index < frameCount; index++) {
      video.currentTime = frameCount > 1 ? (index + 0.5) / fps : durationS / 2;
      if (!(await waitForEvent(video, "seeked"))) break;
      frames.push(await encodeFrame(video));
    }
  }
  URL.revokeObjectURL(video.src);
  return frames;
}

/** Return the take in an image, audio or video file, whose type is detected from its content. */
async function decodeFile(file, fps, maxDurationS) {
  if (file.size > MAX_FILE_BYTES) {
    throw new Error(`${file.name}: expected at most ${MAX_FILE_BYTES >> 20} MB, got ${Math.ceil(file.size / 2 ** 20)} MB.`);
  }
  const bitmap = await createImageBitmap(file).catch(() => null);
  if (bitmap) return { audio: null, frames: [await encodeFrame(bitmap)] };
  const audio = await decodeAudio(file);
  const durationS = audio ? audio.signal.length / audio.rateHz : 0;
  if (durationS > maxDurationS) {
    throw new Error(`${file.name}: expected at most ${maxDurationS} s, got ${durationS.toFixed(1)} s.`);
  }
  const frames = await decodeVideo(file, fps, maxDurationS);
  if (!audio && !frames.length) {
    throw new Error(`${file.name}: this browser cannot decode it. Expected a format such as WAV, MP3, JPEG, PNG, MP4 or WebM.`);
  }
  return { audio, frames };
}

/** Return one take from at most one source of audio and one of images. */
async function decodeFiles(files, fps, maxDurationS) {
  const take = { audio: null, frames: [] };
  for (const file of files) {
    const { audio, frames } = await decodeFile(file, fps, maxDurationS);
    if ((audio && take.audio) || (frames.length && take.frames.length)) {
      throw new Error(`${file.name}: expected one video, or one audio file and one image, got ${files.length} files.`);
    }
    take.audio ??= audio;
    take.frames.push(...frames);
  }
  return take;
}
