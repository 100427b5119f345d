// Uploads files in chunks below any server's WebSocket message limit, and receives downloads.
const CHUNK_BYTES = 4 << 20;
const REVOKE_DELAY_MS = 60_000;
const PROMPT = "Drop score files here, or click to choose";

function initialize({ model }) {
  let chunks = [];
  model.on("msg:custom", (message, buffers) => {
    if (message.type !== "download") return;
    chunks.push(...buffers);
    if (!message.is_last) return;
    const href = URL.createObjectURL(new Blob(chunks));
    chunks = [];
    Object.assign(document.createElement("a"), { href, download: message.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), REVOKE_DELAY_MS);
  });
}

async function uploadFile(model, file, onProgress) {
  const { name, size } = file;
  // An oversized file is sent as one empty chunk, so that the kernel reports the error.
  const byteCount = size > model.get("max_bytes") ? 0 : size;
  let offset = 0;
  do {
    onProgress(Math.round((100 * offset) / (size || 1)));
    const chunk = await file.slice(offset, Math.min(offset + CHUNK_BYTES, byteCount)).arrayBuffer();
    await sendRequest(model, { type: "chunk", name, size, offset }, [chunk]);
    offset += CHUNK_BYTES;
  } while (offset < byteCount);
}

function render({ model, el }) {
  if (model.get("in_app")) ensureXsrfCookie();
  const button = Object.assign(document.createElement("button"), {
    className: "workbench-drop-zone",
    textContent: PROMPT,
  });
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    multiple: true,
    hidden: true,
  });
  el.append(button, input);

  async function uploadFiles(files) {
    if (button.disabled || !files.length) return;
    button.disabled = true;
    try {
      for (const file of files) {
        await uploadFile(model, file, (percent) => {
          button.textContent = `${file.name}: ${percent}%`;
        });
      }
      button.textContent = "Reading…";
      await sendRequest(model, { type: "done" });
      button.textContent = PROMPT;
    } catch {
      button.textContent = "Cannot read the upload: expected files, not a directory";
    }
    button.disabled = false;
    input.value = "";
  }

  button.onclick = () => input.click();
  input.onchange = () => uploadFiles([...input.files]);
  button.ondragover = cancelEvent;
  button.ondrop = (event) => {
    cancelEvent(event);
    uploadFiles([...event.dataTransfer.files]);
  };
}

export default withRecovery({ initialize, render });
