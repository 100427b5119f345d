// Displays the figure that the kernel renders, and sends it resize, pointer and idle events.
const IDLE_DELAY_MS = 150;
const WORK_STEP_DELAY_MS = 5;
const RESIZE_DEBOUNCE_MS = 50;
const FRAME_TIMEOUT_MS = 500;
const REVOKE_DELAY_MS = 1000;

function appendImage(parent, className) {
  return parent.appendChild(Object.assign(new Image(), { className, draggable: false, alt: "" }));
}

/** Return one CSS polygon that covers all the boxes, joined by zero-width edges to the origin. */
function formatClipPath(boxes) {
  const vertices = boxes.flatMap(([left, top, right, bottom]) => [
    [0, 0], [left, top], [right, top], [right, bottom], [left, bottom], [left, top],
  ]);
  return `polygon(${vertices.map(([x, y]) => `${100 * x}% ${100 * y}%`)})`;
}

function containsPoint([left, top, right, bottom], { x, y }) {
  return left < x && x < right && top < y && y < bottom;
}

function render({ model, el }) {
  el.classList.add("workbench-canvas");
  const figureImage = appendImage(el, "workbench-figure");
  // A dark theme inverts the figure. This clipped copy restores the colours of its images.
  const overlayImage = appendImage(el, "workbench-overlay");
  let idleTimer;
  let resizeTimer;
  let isDragging = false;
  let pendingEvent = null;
  let lastSendTime = 0;

  function displayFrame() {
    const previousUrl = figureImage.src;
    figureImage.src = URL.createObjectURL(new Blob([model.get("value")], { type: "image/jpeg" }));
    const imageBoxes = model.get("image_boxes");
    overlayImage.hidden = !imageBoxes.length;
    if (imageBoxes.length) {
      overlayImage.src = figureImage.src;
      overlayImage.style.clipPath = formatClipPath(imageBoxes);
    }
    setTimeout(() => URL.revokeObjectURL(previousUrl), REVOKE_DELAY_MS);
    flushPendingEvent();
  }

  /** Return the pointer's position in fractions of the canvas size. */
  function getPosition(event) {
    const box = el.getBoundingClientRect();
    return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height };
  }

  function sendPointerEvent(event, isPress) {
    // One drag event is in flight at a time, so slow rendering drops events instead of lagging.
    const isThrottled = !isPress && performance.now() - lastSendTime < FRAME_TIMEOUT_MS;
    pendingEvent = isThrottled ? event : null;
    if (isThrottled) return;
    lastSendTime = performance.now();
    model.send({ type: "pointer", is_press: isPress, ...getPosition(event) });
  }

  function flushPendingEvent() {
    lastSendTime = 0;
    if (pendingEvent) sendPointerEvent(pendingEvent, false);
  }

  function scheduleIdleEvent(delayMs) {
    clearTimeout(idleTimer);
    idleTimer = setTimeout(() => {
      if (pendingEvent) flushPendingEvent();
      model.send({ type: "idle" });
    }, delayMs);
  }

  function scheduleResizeEvent() {
    clearTimeout(resizeTimer);
    resizeTimer = setTimeout(() => {
      const { clientWidth: width, clientHeight: height } = el;
      if (!width || !height) return;
      model.send({ type: "resize", width, height, pixel_ratio: devicePixelRatio });
    }, RESIZE_DEBOUNCE_MS);
  }

  el.onpointerdown = (event) => {
    if (event.button) return;
    isDragging = true;
    el.setPointerCapture(event.pointerId);
    sendPointerEvent(event, true);
  };
  el.onpointermove = (event) => {
    const position = getPosition(event);
    const isInteractive = model.get("pointer_boxes").some((box) => containsPoint(box, position));
    el.style.cursor = isInteractive ? "crosshair" : "";
    if (isDragging) sendPointerEvent(event, false);
  };
  el.onpointerup = el.onpointercancel = () => {
    isDragging = false;
  };

  const resizeObserver = new ResizeObserver(scheduleResizeEvent);
  resizeObserver.observe(el);
  addEventListener("resize", scheduleResizeEvent); // also fires when devicePixelRatio changes
  model.on("change:value", displayFrame);
  model.on("change:frame_count", () => scheduleIdleEvent(IDLE_DELAY_MS));
  model.on("msg:custom", () => scheduleIdleEvent(WORK_STEP_DELAY_MS)); // deferred work continues
  displayFrame();
  scheduleIdleEvent(IDLE_DELAY_MS); // deferred work may be pending from start-up
  return () => {
    resizeObserver.disconnect();
    removeEventListener("resize", scheduleResizeEvent);
  };
}

export default withRecovery({ render });
