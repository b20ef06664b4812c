// Limits a program's imports, and seeds Math.random, as PORTFIRE_HOOKS asks.
//
// Node loads this through NODE_OPTIONS, and once more as the hook for ES modules. It keeps honest
// code from mistakes, and stops nobody who means to get past it.
"use strict";

const Module = require("node:module");
const asked = new Map((process.env.PORTFIRE_HOOKS ?? "").split(" ").map((word) => word.split("=")));
const allowed = asked.get("modules")?.split(",").filter(Boolean);
const LIBRARY = /^node:|\/node_modules\/|^(file:\/\/)?\/(usr\/(share|lib)|run\/portfire)\//;

// The program's own files are held to the same list.
function check(specifier, importer) {
  const name = specifier.replace(/^node:/, "");
  const isOwn = /^(\.{0,2}\/|file:|#)/.test(specifier) && !LIBRARY.test(specifier);
  if (importer && !LIBRARY.test(importer) && !isOwn && !allowed.some((each) => `${name}/`.startsWith(`${each}/`))) {
    const error = new Error(`the module '${name}' is not allowed. These are: ${allowed.join(", ") || "none"}`);
    throw Object.assign(error, { code: "ERR_ACCESS_DENIED" });
  }
}

function limitImports() {
  const { _load: load } = Module;
  Module._load = function (specifier, parent, ...rest) {
    check(specifier, parent?.filename ?? parent?.id);
    return load.call(this, specifier, parent, ...rest);
  };
  delete process.getBuiltinModule;
  if (require("node:worker_threads").isMainThread) {
    Module.register(`file://${__filename}`);
  }
}

// SplitMix64, whose upper 53 bits make the number.
function seedRandom(state) {
  const mix = (value, shift, factor) => BigInt.asUintN(64, (value ^ (value >> shift)) * factor);
  Math.random = () => {
    state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n);
    const bits = mix(mix(mix(state, 30n, 0xbf58476d1ce4e5b9n), 27n, 0x94d049bb133111ebn), 31n, 1n);
    return Number(bits >> 11n) / 2 ** 53;
  };
}

exports.resolve = (specifier, context, next) => {
  check(specifier, context.parentURL);
  return next(specifier, context);
};

if (allowed) {
  limitImports();
}
if (asked.has("seed")) {
  seedRandom(BigInt(asked.get("seed")));
}
