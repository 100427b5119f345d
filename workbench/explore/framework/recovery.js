// anywidget allows a widget's module 2 s to load. After that timeout it still renders the widget,
// but discards every message from the kernel. This file is prepended to each widget's module.
const DISCONNECTED_MESSAGE =
  "This widget is disconnected: its module exceeded anywidget's 2 s load timeout. " +
  "Run the cell again, or reload the page.";

/** Return the ipywidgets model if it timed out. Other front ends have no such model: null. */
async function findTimedOutModel(model) {
  try {
    const widget = await model.widget_manager.get_model(model.get("comm_id"));
    // The handler ignores an unknown method, and rejects only after the timeout.
    const probe = widget._handle_comm_msg({ content: { data: { method: "probe" } } });
    return probe.then(() => null, () => widget);
  } catch {
    return null;
  }
}

/** After a timeout, route messages past anywidget's handler, and request the state again. */
async function restoreConnection(model) {
  const widget = await findTimedOutModel(model);
  if (!widget) return;
  const basePrototype = Object.getPrototypeOf(Object.getPrototypeOf(widget));
  widget.comm.on_msg(basePrototype._handle_comm_msg.bind(widget));
  widget.comm.send({ method: "request_state" }, {});
}

/** Wrap a widget's hooks so that it recovers from the timeout, or else displays a warning. */
function withRecovery(hooks) {
  return () => {
    let isConnected;
    return {
      initialize(context) {
        // Not awaited: the probe waits for this hook to return.
        isConnected = restoreConnection(context.model).then(() => true, () => false);
        return hooks.initialize?.(context);
      },
      async render(context) {
        if (await isConnected) return hooks.render(context);
        const warning = { className: "workbench-error", textContent: DISCONNECTED_MESSAGE };
        context.el.append(Object.assign(document.createElement("div"), warning));
      },
    };
  };
}
