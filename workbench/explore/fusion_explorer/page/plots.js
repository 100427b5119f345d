// The plots, in BokehJS. Each `create…Plot` returns a function that draws a selection, which
// holds the indices of a rule, a level and a threshold. `actions` receives pointer input.

const FONT = "system-ui, sans-serif";
const LABEL_MARGIN = 0.22; // as a fraction of the x axis
const WEIGHT_TICKS = [0, 0.25, 0.5, 0.75, 1].map((weight) => [weight, String(weight)]);
const RING_STYLE = { size: 15, fill_color: null, line_color: "#000", line_width: 2 };
const LABEL_STYLE = {
  x_offset: 2,
  text_font: { value: FONT },
  text_font_size: "12px",
  text_baseline: "middle",
};

// Keep the end of a long name, since similar systems often differ only there.
function shortenName(name) {
  return name.length < 9 ? name : `${name.slice(0, 4)}…${name.slice(-3)}`;
}

function clamp(value, [low, high]) {
  return Math.min(Math.max(value, low), high);
}

function findMinimumIndex(values) {
  return values.indexOf(Math.min(...values));
}

// Bokeh would parse a bare string as TeX if it had delimiters such as "$$".
function createPlainText(text) {
  return new Bokeh.Models.PlainText({ text });
}

function configureAxis(axis, { limits, ticks, label, rotation = 0 }) {
  const positions = ticks.map(([position]) => position).sort((first, second) => first - second);
  axis.ticker = new Bokeh.FixedTicker({ ticks: positions });
  axis.bounds = limits;
  axis.major_label_overrides = new Map(ticks.map(([at, text]) => [at, createPlainText(text)]));
  const hasRoomForAll = rotation && ticks.length < 14;
  if (!hasRoomForAll) axis.major_label_policy = new Bokeh.Models.NoOverlap();
  axis.major_label_orientation = rotation;
  axis.axis_label = createPlainText(label);
  axis.axis_label_text_font_style = "normal";
  axis.axis_label_standoff = 3;
  axis.axis_label_text_font = axis.major_label_text_font = FONT;
  axis.axis_label_text_font_size = "12px";
  axis.axis_line_color = axis.major_tick_line_color = "#999";
  axis.major_tick_in = 0;
  axis.major_tick_out = 3;
}

class Plot {
  constructor(figureId, xAxis, yAxis, { rightMargin = 0, hasGrid = false } = {}) {
    this.element = document.querySelector(`#${figureId} .plot`);
    this.xLimits = xAxis.limits;
    this.yLimits = yAxis.limits;
    const [left, right] = xAxis.limits;
    this.figure = Bokeh.Plotting.figure({
      x_range: [left, right + rightMargin * (right - left)],
      y_range: yAxis.limits,
      tools: [],
      toolbar_location: null,
      sizing_mode: "stretch_both",
      outline_line_color: null,
      min_border_left: 56,
    });
    configureAxis(this.figure.below[0], xAxis);
    configureAxis(this.figure.left[0], yAxis);
    for (const grid of this.figure.center) {
      grid.ticker = (grid.dimension ? this.figure.left : this.figure.below)[0].ticker;
      grid.grid_line_color = hasGrid ? "#eee" : null;
    }
  }

  // Add a glyph whose properties in `columns` are data, and return a function that replaces them.
  addGlyph(method, columns, style) {
    const source = new Bokeh.ColumnDataSource({ data: columns });
    const fields = Object.fromEntries(Object.keys(columns).map((field) => [field, { field }]));
    this.figure[method]({ ...fields, ...style, source });
    return (data) => (source.data = data);
  }

  addLine(style, columns = { x: [], y: [] }) {
    return this.addGlyph("line", columns, { line_width: 2, line_join: "round", ...style });
  }

  addRing() {
    return this.addGlyph("scatter", { x: [], y: [] }, { ...RING_STYLE, level: "overlay" });
  }

  // Add a label per series in the right margin. The result moves them near `heights`.
  addMarginLabels(series) {
    const columns = {
      text: series.map(({ name }) => shortenName(name)),
      text_color: series.map(({ colour }) => colour),
    };
    const setLabels = this.addGlyph(
      "text",
      { ...columns, y: series.map(() => 0) },
      { ...LABEL_STYLE, x: this.xLimits[1] },
    );
    const top = this.yLimits[1];
    const spacing = top * Math.min(0.1, 1 / series.length);
    return (heights) => {
      const order = [...heights.keys()].sort((first, second) => heights[first] - heights[second]);
      const y = [...heights];
      let minHeight = spacing / 2;
      order.forEach((index, rank) => {
        y[index] = clamp(heights[index], [minHeight, top - spacing * (order.length - rank - 0.5)]);
        minHeight = y[index] + spacing;
      });
      setLabels({ ...columns, y });
    };
  }

  // Display the plot, and call `onPointer` with the data coordinates of a click or drag.
  async show(onPointer) {
    const container = this.element.appendChild(document.createElement("div"));
    const { frame } = await Bokeh.Plotting.show(this.figure, container);
    const handleEvent = ({ clientX, clientY }) => {
      const { left, top } = container.getBoundingClientRect();
      const x = clamp(frame.x_scale.invert(clientX - left), this.xLimits);
      const y = clamp(frame.y_scale.invert(clientY - top), this.yLimits);
      onPointer(x, y);
    };
    this.element.addEventListener("click", handleEvent);
    this.element.addEventListener("pointermove", (event) => {
      if (event.buttons === 1 && event.pointerType !== "touch") handleEvent(event);
    });
  }
}

function getBaselineStyle({ colour, isExpert }) {
  return { line_color: colour, line_dash: isExpert ? "solid" : "dashed" };
}

function getFusedStyle({ colours }) {
  return { line_color: colours.fused, line_width: 2.5 };
}

function getLevelAxis({ levels: { tickTexts, axisLabel } }) {
  const isRotated = tickTexts.join("").length > 36;
  return {
    limits: [-0.5, tickTexts.length - 0.5],
    ticks: [...tickTexts.entries()],
    label: isRotated ? "" : axisLabel,
    rotation: isRotated ? 0.7 : 0,
  };
}

function createEerPlot(content, tables, actions) {
  const yAxis = { ...content.axes.eer, label: "EER (%)" };
  const options = { rightMargin: LABEL_MARGIN };
  const plot = new Plot("eer-figure", getLevelAxis(content), yAxis, options);
  const x = tables.levelIndices;
  // The loss area extends up to the fused line, and a white area masks it below the best expert.
  const lossStyle = { y1: 0, fill_color: content.colours.loss, fill_alpha: 0.18 };
  const setLossArea = plot.addGlyph("varea", { x: [], y2: [] }, lossStyle);
  const maskStyle = { fill_color: "#fff", line_color: "#fff" };
  const maskOutline = { x: [0, ...x, x.at(-1)], y: [0, ...content.bestExpertHeights, 0] };
  plot.addGlyph("patch", maskOutline, maskStyle);
  const setCursor = plot.addLine({ line_color: "#bbb", line_width: 1 });
  const lastHeights = content.baselines.map((baseline, index) => {
    const y = tables.getEerHeights(tables.getBaselineSeries(index));
    plot.addLine(getBaselineStyle(baseline), { x, y });
    return y.at(-1);
  });
  const setFusedLine = plot.addLine(getFusedStyle(content));
  const fusedSeries = { name: "fused", colour: content.colours.fused };
  const moveLabels = plot.addMarginLabels([fusedSeries, ...content.baselines]);
  plot.show(actions.selectLevel);
  return ({ rule, level }) => {
    const y = tables.getEerHeights(rule);
    setLossArea({ x, y2: y });
    setFusedLine({ x, y });
    setCursor({ x: [level, level], y: plot.yLimits });
    moveLabels([y.at(-1), ...lastHeights]);
  };
}

function createWeightMapPlot(content, tables, actions) {
  const { weights, colours } = content.weightMap;
  const step = weights[1];
  const label = content.parameters.weight.label.slice(0, 26);
  const yAxis = { limits: [-step / 2, 1 + step / 2], ticks: WEIGHT_TICKS, label };
  const options = { rightMargin: LABEL_MARGIN };
  const plot = new Plot("weight-figure", getLevelAxis(content), yAxis, options);
  const x = tables.levelIndices;
  const cells = {
    x: x.flatMap((level) => weights.map(() => level)),
    y: x.flatMap(() => weights),
    fill_color: colours,
    line_color: colours,
  };
  plot.addGlyph("rect", cells, { width: 1, height: step });
  const setOutline = plot.addLine({ line_color: "#fff", line_width: 5 });
  const setLine = plot.addLine(getFusedStyle(content));
  const setRing = plot.addRing();
  plot.show((level, weight) => {
    actions.selectLevel(level);
    actions.selectFixedWeight(weight);
  });
  return ({ rule, level }) => {
    const y = tables.getMeanWeights(rule);
    setOutline({ x, y });
    setLine({ x, y });
    setRing({ x: [level], y: [y[level]] });
  };
}

function createEerByWeightPlot(content, tables, actions) {
  const xAxis = { limits: [0, 1], ticks: WEIGHT_TICKS, label: content.parameters.weight.label };
  const yAxis = { ...content.axes.eer, label: "EER (%)" };
  const plot = new Plot("weight-figure", xAxis, yAxis, { rightMargin: LABEL_MARGIN });
  const heights = content.baselines.map((baseline, index) => {
    const { height } = tables.getEer(tables.getBaselineSeries(index), 0);
    plot.addLine(getBaselineStyle(baseline), { x: [0, 1], y: [height, height] });
    return height;
  });
  plot.addMarginLabels(content.baselines)(heights);
  const { weightMap } = content;
  plot.addLine(getFusedStyle(content), { x: weightMap.weights, y: weightMap.heights });
  const setRing = plot.addRing();
  plot.show(actions.selectFixedWeight);
  return ({ rule }) => setRing({ x: tables.getMeanWeights(rule), y: tables.getEerHeights(rule) });
}

function createDetPlot(content, tables, actions) {
  const { det } = content.axes;
  const xAxis = { ...det, label: "False acceptance (%)" };
  const yAxis = { ...det, label: "False rejection (%)" };
  const plot = new Plot("det-figure", xAxis, yAxis, { hasGrid: true });
  plot.addLine({ line_color: "#bbb", line_width: 1 }, { x: det.limits, y: det.limits });
  const baselineSetters = content.baselines.map((series) => plot.addLine(getBaselineStyle(series)));
  const setFusedLine = plot.addLine(getFusedStyle(content));
  const setRing = plot.addRing();
  let selection;

  function getOperatingPoint(threshold) {
    const { fa, fr } = tables.getErrors(selection.rule, selection.level, threshold);
    return [clamp(fa.deviate, det.limits), clamp(fr.deviate, det.limits)];
  }

  plot.show((x, y) => {
    const points = content.thresholds.manual.map((_, index) => getOperatingPoint(index));
    const distances = points.map(([pointX, pointY]) => Math.hypot(pointX - x, pointY - y));
    actions.selectThreshold(findMinimumIndex(distances));
  });
  return (nextSelection) => {
    selection = nextSelection;
    const { rule, level, threshold } = selection;
    baselineSetters.forEach((setLine, index) => {
      setLine(tables.getDetLine(tables.getBaselineSeries(index), level));
    });
    setFusedLine(tables.getDetLine(rule, level));
    const [x, y] = getOperatingPoint(threshold);
    setRing({ x: [x], y: [y] });
  };
}
