// Lookups in the arrays of tables.py. A "rate" is a row of its table of rates.
"use strict";

function decodeArray(base64, ArrayType) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new ArrayType(bytes.buffer);
}

class Tables {
  constructor({ tables, levels, thresholds }) {
    this.tables = tables;
    this.levelIndices = [...levels.texts.keys()];
    this.ruleCount = thresholds.defaults.length;
    this.thresholdCount = thresholds.manual.length;
    this.eers = decodeArray(tables.eers, Uint16Array);
    this.errors = decodeArray(tables.errors, Uint16Array);
    this.detX = decodeArray(tables.detX, Int16Array);
    this.meanWeights = decodeArray(tables.meanWeights, Float32Array);
  }

  #getCurveIndex(series, level) {
    return series * this.levelIndices.length + level;
  }

  #getRate(row) {
    const { texts, deviates, heights } = this.tables.rates;
    return { text: texts[row], deviate: deviates[row], height: heights[row] };
  }

  getBaselineSeries(baselineIndex) {
    return this.ruleCount + baselineIndex;
  }

  getEer(series, level) {
    return this.#getRate(this.eers[this.#getCurveIndex(series, level)]);
  }

  getEerHeights(series) {
    return this.levelIndices.map((level) => this.getEer(series, level).height);
  }

  getMeanWeights(rule) {
    return this.levelIndices.map((level) => this.meanWeights[this.#getCurveIndex(rule, level)]);
  }

  // `threshold` is an index, or null for the rule's default.
  getErrors(rule, level, threshold) {
    const start = this.#getCurveIndex(rule, level) * (this.thresholdCount + 1);
    const index = 2 * (start + (threshold ?? this.thresholdCount));
    return { fa: this.#getRate(this.errors[index]), fr: this.#getRate(this.errors[index + 1]) };
  }

  getDetLine(series, level) {
    const { detOffsets, detScale } = this.tables;
    const start = this.#getCurveIndex(series, level) * detOffsets.length;
    const x = detOffsets.map((_, index) => this.detX[start + index] / detScale);
    return { x, y: detOffsets.map((offset, index) => x[index] + offset) };
  }
}
