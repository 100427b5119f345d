// The controls and the readout. Text from `content` is only ever assigned to `textContent`.

const content = JSON.parse(document.getElementById("content").textContent);
const tables = new Tables(content);
const { levels, parameters, rules, thresholds } = content;
const PARAMETER_NAMES = ["weight", "b", "a"];
const ruleMenu = document.getElementById("rule");

// `ruleName` is "saved", "fixed" or "adaptive". The rest are indices of slider values, and a
// `threshold` of null follows the rule's default.
const INITIAL_STATE = {
  ruleName: "saved",
  level: levels.index,
  threshold: null,
  ...Object.fromEntries(PARAMETER_NAMES.map((name) => [name, parameters[name]?.index])),
};
let state = INITIAL_STATE;

function setText(selector, text) {
  document.querySelector(selector).textContent = text;
}

function createElement(tag, text, style = {}) {
  const element = document.createElement(tag);
  element.textContent = text;
  Object.assign(element.style, style);
  return element;
}

function findNearestIndex(values, target) {
  return findMinimumIndex(values.map((value) => Math.abs(value - target)));
}

function getEffectiveRuleName() {
  return state.ruleName === "saved" ? rules.savedName : state.ruleName;
}

// The order of the rules is that of `RuleGrid.create_rules`.
function getRuleIndex() {
  if (state.ruleName === "saved") return 0;
  if (state.ruleName === "fixed") return 1 + state.weight;
  const [weightCount, bCount, aCount] = PARAMETER_NAMES.map((key) => parameters[key].texts.length);
  return 1 + weightCount + (state.weight * aCount + state.a) * bCount + state.b;
}

function describeRule() {
  if (state.ruleName === "saved") return rules.savedDescription;
  const items = [`${state.ruleName} rule`, parameters.weight.sums[state.weight]];
  if (state.ruleName === "adaptive") {
    items.push(`a ${parameters.a.texts[state.a]}`, `b ${parameters.b.texts[state.b]}`);
  }
  return items.join(", ");
}

// Drawing

function drawSlider(name, { label, texts }, index, text = texts[index]) {
  const [labelElement, valueElement, input] = document.getElementById(name).children;
  labelElement.textContent = label;
  valueElement.textContent = text;
  input.max = texts.length - 1;
  input.value = index;
  input.setAttribute("aria-valuetext", text);
}

function drawControls(rule) {
  ruleMenu.value = state.ruleName;
  drawSlider("level", levels, state.level);
  const usedRuleNames = { weight: ["fixed", "adaptive"], b: ["adaptive"], a: ["adaptive"] };
  for (const name of PARAMETER_NAMES) {
    const isUsed = name in parameters && usedRuleNames[name].includes(getEffectiveRuleName());
    document.getElementById(name).hidden = !isUsed;
    if (isUsed) drawSlider(name, parameters[name], state[name]);
  }
  const values = state.ruleName === "saved" ? thresholds.saved : thresholds.manual;
  const value = state.threshold === null ? thresholds.defaults[rule] : values[state.threshold];
  const index = state.threshold ?? findNearestIndex(values, value);
  drawSlider("threshold", { label: "Threshold", texts: values }, index, String(value));
}

function drawReadout({ rule, level, threshold }) {
  const { fa, fr } = tables.getErrors(rule, level, threshold);
  const metrics = [
    [tables.getEer(rule, level), "EER, fused", content.colours.fused],
    ...content.baselines.map(({ name, colour }, index) => {
      return [tables.getEer(tables.getBaselineSeries(index), level), name, colour];
    }),
    [fa, "FA rate", content.colours.fa],
    [fr, "FR rate", content.colours.fr],
  ];
  const elements = metrics.map(([rate, label, color]) => {
    const element = createElement("div", "", { color });
    element.append(createElement("b", rate.text), createElement("span", label));
    return element;
  });
  document.getElementById("metrics").replaceChildren(...elements);
  setText("#description", describeRule());
  setText("#note", state.ruleName === "saved" ? rules.savedNote : rules.manualNote);
  setText("#caption", levels.captions[level]);
}

function updateState(changes) {
  state = { ...state, ...changes };
  const selection = { rule: getRuleIndex(), level: state.level, threshold: state.threshold };
  drawControls(selection.rule);
  drawReadout(selection);
  for (const drawPlot of plotDrawers) drawPlot(selection);
}

// Input

// A threshold's index is kept only between rules whose scores have the same range.
function selectRule(ruleName, changes = {}) {
  const hasSameRange = String(thresholds.saved) === String(thresholds.manual);
  const isThresholdKept = hasSameRange || (ruleName === "saved") === (state.ruleName === "saved");
  updateState({ ruleName, threshold: isThresholdKept ? state.threshold : null, ...changes });
}

const actions = {
  selectLevel: (x) => updateState({ level: findNearestIndex(tables.levelIndices, x) }),
  selectThreshold: (threshold) => updateState({ threshold }),
  selectFixedWeight(weight) {
    selectRule("fixed", { weight: findNearestIndex(parameters.weight.values, weight) });
  },
};

function connectControls() {
  for (const name of ["level", "threshold", ...PARAMETER_NAMES]) {
    document.querySelector(`#${name} input`).addEventListener("input", ({ target }) => {
      const changes = { [name]: target.valueAsNumber };
      if (PARAMETER_NAMES.includes(name)) selectRule(getEffectiveRuleName(), changes);
      else updateState(changes);
    });
  }
  ruleMenu.add(new Option(rules.savedLabel, "saved"));
  if (parameters.weight) ruleMenu.add(new Option("fixed, manual", "fixed"));
  if (parameters.a) ruleMenu.add(new Option("adaptive, manual", "adaptive"));
  ruleMenu.addEventListener("change", () => {
    const { weight, a, b } = INITIAL_STATE;
    selectRule(ruleMenu.value, ruleMenu.value === "saved" ? { weight, a, b } : {});
  });
  document.getElementById("restore").addEventListener("click", () => updateState(INITIAL_STATE));
}

// Create the plots that apply to these scores, hide the rest, and return the drawing functions.
function createPlots() {
  const hasLevels = levels.texts.length > 1;
  for (const id of ["condition-heading", "level", "eer-figure"]) {
    document.getElementById(id).hidden = !hasLevels;
  }
  document.getElementById("weight-figure").hidden = !content.weightMap;
  const factories = [createDetPlot];
  if (hasLevels) {
    setText("#eer-figure h3", levels.title);
    factories.push(createEerPlot);
  }
  if (content.weightMap && hasLevels) {
    setText("#weight-figure h3", "Weight map");
    const swatches = content.weightMap.legend.map(([background, text]) => {
      return createElement("i", text, { background });
    });
    const legend = document.querySelector("#weight-figure span");
    legend.append("Points vs best expert ", ...swatches);
    factories.push(createWeightMapPlot);
  } else if (content.weightMap) {
    setText("#weight-figure h3", "EER by weight");
    setText("#weight-figure span", "Click to try a weight");
    factories.push(createEerByWeightPlot);
  }
  return factories.map((createPlot) => createPlot(content, tables, actions));
}

Bokeh.set_log_level("warn");
setText("#corpus", content.corpus);
if (content.corpus) document.title += `: ${content.corpus}`;
connectControls();
const plotDrawers = createPlots();
updateState({});
