import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

export interface Series {
  label: string;
  colour: string;
  values: (number | null)[];
}

interface Props {
  /** What it shows, for those who cannot see it. */
  summary: string;
  /** In seconds since the epoch. */
  times: number[];
  series: Series[];
  /** As bars, on top of one another. */
  stacked?: boolean;
  format: (value: number) => string;
}

const HEIGHT = 200;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const SECONDS = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

function optionsOf({ series, stacked, format }: Props, place: HTMLElement, latest: () => Props): uPlot.Options {
  const faint = { stroke: "#8884", width: 1 };
  const axis = { stroke: "#7d8087", grid: faint, ticks: faint };
  const wholeSteps = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));
  return {
    width: place.clientWidth,
    height: HEIGHT,
    cursor: { drag: { x: false, y: false }, y: false },
    scales: {
      x: { range: (_plot, first, last) => [first, last + (last - first) / 60] },
      y: { range: (_plot, _least, most) => [0, (most || 1) * 1.1] },
    },
    axes: [
      { ...axis, space: 90, size: 30, values: (_plot, ticks) => ticks.map((tick) => CLOCK.format(tick * 1000)) },
      { ...axis, size: 64, incrs: wholeSteps, values: (_plot, ticks) => ticks.map(format) },
    ],
    series: [
      { label: "at", value: (_plot, moment) => (moment ? SECONDS.format(moment * 1000) : "–") },
      ...series.map(({ label, colour }, index) => ({
        label,
        stroke: colour,
        value: (_plot: uPlot, _drawn: number, _series: number, step: number | null) => {
          const value = step === null ? null : latest().series[index]?.values[step];
          return typeof value === "number" ? format(value) : "–";
        },
        ...(stacked
          ? { fill: colour, paths: uPlot.paths.bars?.({ size: [0.7] }), points: { show: false } }
          : { width: 2, spanGaps: true, points: { show: true, size: 5, fill: colour } }),
      })),
    ],
  };
}

/** A stacked bar reaches as high as itself and all after it, which are then drawn over it. */
function dataOf({ times, series, stacked }: Props): uPlot.AlignedData {
  const height = (index: number, step: number) =>
    series.slice(index).reduce((sum, each) => sum + (each.values[step] ?? 0), 0);
  return [
    times,
    ...series.map(({ values }, index) => (stacked ? times.map((_, step) => height(index, step) || null) : values)),
  ];
}

export function Plot(props: Props) {
  const place = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const latest = useRef(props);
  latest.current = props;
  useLayoutEffect(() => {
    const element = place.current;
    if (!element) return;
    const made = new uPlot(
      optionsOf(latest.current, element, () => latest.current),
      dataOf(latest.current),
      element,
    );
    plot.current = made;
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(dataOf(props)));
  return <div class="plot" role="img" aria-label={props.summary} ref={place} />;
}
