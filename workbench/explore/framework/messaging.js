// Helpers of the widgets that send data to the kernel. This file is prepended to their modules.

/** Set the cookie that Voilà needs in order to shut down the kernel when the page closes. */
function ensureXsrfCookie() {
  if (/\b_xsrf=/.test(document.cookie)) return;
  const token = crypto.randomUUID().replaceAll("-", "");
  document.cookie = `_xsrf=${token}; path=/; SameSite=Strict`;
}

/** Send a message to the kernel, and resolve with its acknowledgement. */
function sendRequest(model, message, buffers) {
  return new Promise((resolve) => {
    function handleReply(reply) {
      if (reply.type !== "ack") return;
      model.off("msg:custom", handleReply);
      resolve(reply);
    }
    model.on("msg:custom", handleReply);
    model.send(message, undefined, buffers);
  });
}

function cancelEvent(event) {
  event.preventDefault();
  event.stopPropagation();
}
