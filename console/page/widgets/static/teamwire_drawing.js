// How a field is drawn, from the ground up.
import { colour } from "teamwire_feed";

const GROUP_COLOURS = 8;
const LOST_AT = 0.62; // of the way to its receiver
const MOST_NUMBERED = 40; // agents
const MOST_DRAWN = 5000; // agents
const FADED_STEPS = 16;

// Draws in pixels. `at` turns a place on the field into those.
export class Brush {
  constructor({ context, width, height }, scene, standing) {
    Object.assign(this, { context, width, height, box: scene.box, scale: width / scene.box[2], lines: [] });
    const placed = (scene.agents ?? standing.layout).map((place) => place && this.at(place));
    // An address that has no place, such as a base, stands in the middle once it takes part.
    const involved = new Set([...scene.messages, scene.marked ?? []].flatMap(([, ...rest]) => rest.slice(0, 2)));
    this.placeless = [...involved].filter((agent) => !placed[agent] && (agent === scene.count || agent < MOST_DRAWN));
    for (const agent of this.placeless) {
      const aside = agent === scene.count ? 0 : 22;
      placed[agent] = [width / 2 + aside * Math.cos(2.4 * agent), height / 2 + aside * Math.sin(2.4 * agent)];
    }
    this.agents = Array.from(placed);
    const bodies = placed.length + (scene.targets?.filter(Boolean).length ?? 0);
    this.dot = Math.max(0.25, Math.min(1, width / 420, (50 / bodies) ** 0.4));
  }

  at([x, y]) {
    return [(x - this.box[0]) * this.scale, this.height - (y - this.box[1]) * this.scale];
  }

  onField(x, y) {
    const within = (part, whole) => Math.min(whole, Math.max(0, part)) / this.scale;
    return [this.box[0] + within(x, this.width), this.box[1] + within(this.height - y, this.height)];
  }

  ink(name, alpha = 1, lineWidth = 1, dashes = []) {
    Object.assign(this.context, { fillStyle: colour(name), strokeStyle: colour(name), globalAlpha: alpha, lineWidth });
    this.context.setLineDash(dashes);
    this.context.beginPath();
    return this.context;
  }

  circle([x, y], radius) {
    this.context.moveTo(x + radius, y);
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
  }

  path(points) {
    points.forEach((point, index) => this.context[index ? "lineTo" : "moveTo"](...point));
  }

  cross([x, y], arm) {
    for (const sign of [-1, 1]) this.path([[x - arm, y - sign * arm], [x + arm, y + sign * arm]]);
  }

  diamond([x, y], arm) {
    this.path([[x - arm, y], [x, y - arm], [x + arm, y], [x, y + arm], [x - arm, y]]);
  }

  each(places, draw) {
    places?.forEach((place, index) => place && draw(this.at(place), index));
  }
}

const tint = (scene, agent) => (scene.failed?.[agent] ? "muted" : `subset-${(scene.groups?.[agent] ?? 0) % GROUP_COLOURS}`);

export function drawGround(brush, { obstacles = [], edges = [] }) {
  let context = brush.ink("muted", Math.min(0.35, 2.2 / Math.sqrt(edges.length + 1)), 0.7);
  for (const ends of edges) brush.path(ends.map((agent) => brush.agents[agent]));
  context.stroke();
  // Adding up the coverage leaves no seam where two rectangles share a pixel.
  context = Object.assign(brush.ink("wall"), { globalCompositeOperation: "lighter" });
  for (const [left, bottom, right, top] of obstacles) {
    context.fillRect(...brush.at([left, top]), (right - left) * brush.scale, (top - bottom) * brush.scale);
  }
}

export function drawSurroundings(brush, scene, trail, drawWalls) {
  const { context, dot, scale } = brush;
  const isLit = (agent) => scene.targets || scene.chosen === agent || scene.count <= 12;
  if (scene.range) {
    brush.each(scene.agents, (place, agent) => {
      if (!isLit(agent)) return;
      brush.ink(tint(scene, agent), scene.steered?.[agent] ? 0.24 : 0.1);
      brush.circle(place, scene.range * scale);
      context.fill();
      context.globalAlpha = 0.4;
      context.stroke();
    });
  }
  // One circle says how far a radio reaches: that of the chosen agent, of the base, or of the first.
  const centre = brush.agents[scene.chosen] ?? (scene.targets ? [brush.width / 2, brush.height / 2] : brush.agents[0]);
  if (scene.reach && centre) {
    brush.ink("muted", 0.8, 1, [5, 5]);
    brush.circle(centre, scene.reach * scale);
    context.stroke();
  }
  context.globalAlpha = 1;
  drawWalls();

  const way = (name, body) => trail.map((earlier) => earlier[name][body]).filter(Boolean).map((place) => brush.at(place));
  if (trail.length) {
    brush.ink("muted", 0.35, 1.2);
    scene.targets?.forEach((_, target) => brush.path(way("targets", target)));
    context.stroke();
    scene.agents.forEach((_, agent) => {
      brush.ink(tint(scene, agent), 0.25, 2.5 * dot);
      brush.path(way("agents", agent));
      context.stroke();
    });
  }

  brush.ink("muted", 0.45);
  brush.each(scene.gone, (place) => brush.diamond(place, 3));
  context.stroke();
  brush.ink("ink");
  brush.each(scene.things, (place) => brush.diamond(place, 4));
  context.fill();
  for (const observed of [0, 1]) {
    brush.ink(observed ? "ink" : "card", 1, 1.6 * dot);
    brush.each(scene.targets, (place, target) => (scene.observed?.[target] ?? 0) === observed && brush.circle(place, 3.8 * dot));
    context.fill();
    context.strokeStyle = colour(observed ? "ink" : "missed");
    context.stroke();
  }
  brush.ink("belief", 1, 1.6);
  brush.each(scene.belief, ([x, y]) => context.rect(x - 5.5, y - 5.5, 11, 11));
  context.stroke();
}

// Each is [key, sender, receiver, class of its kind, class of its loss or "", age in steps].
export function drawMessages(brush, { messages, marked, chosen }) {
  const crowded = Math.min(1, 0.35 + 30 / (messages.length || 1));
  const strokes = new Map(); // those that look alike are one path, which is much quicker to draw
  const add = (style, draw) => strokes.set(`${style}`, [style, [...(strokes.get(`${style}`)?.[1] ?? []), draw]]);
  for (const message of [...messages, ...(marked ? [marked] : [])]) {
    const [key, sender, receiver, kind, loss, age] = message;
    const [from, aim] = [brush.agents[sender], brush.agents[receiver]];
    if (!from || !aim) continue;
    const isMarked = message === marked;
    const isLit = isMarked || sender === chosen || receiver === chosen;
    const isDimmed = !isLit && (marked || chosen !== null);
    const alpha = isMarked ? 1 : (isLit ? 1 : isDimmed ? 0.3 * crowded : crowded) * Math.max(0.2, 1 - age / FADED_STEPS);
    const width = isMarked ? 3 : isLit ? 1.8 : 1.1;
    const length = Math.hypot(aim[0] - from[0], aim[1] - from[1]);
    if (!length) {
      add([loss || kind, alpha, width], () => brush.circle(from, 10));
      continue;
    }
    const [alongX, alongY] = [(aim[0] - from[0]) / length, (aim[1] - from[1]) / length];
    const far = loss ? LOST_AT * length : Math.max(0, length - 6 * brush.dot - 1);
    const to = [from[0] + far * alongX, from[1] + far * alongY];
    brush.lines.push({ key, from, to, loss });
    const barb = (side) => [to[0] - 5 * alongX + 2.4 * side * alongY, to[1] - 5 * alongY - 2.4 * side * alongX];
    add([kind, alpha, width], () => (brush.path([from, to]), loss || brush.path([barb(-1), to, barb(1)])));
    if (loss) add([loss, Math.min(1, 2 * alpha), width + 0.6], () => brush.cross(to, isMarked ? 5 : 3));
  }
  for (const [style, draws] of strokes.values()) {
    const context = brush.ink(...style);
    draws.forEach((draw) => draw());
    context.stroke();
  }
}

export function drawAgents(brush, scene) {
  const { context, dot } = brush;
  brush.each(scene.destinations, (destination, agent) => {
    const steered = scene.steered?.[agent];
    if (!brush.agents[agent]) return;
    brush.ink(tint(scene, agent), steered ? 0.9 : 0.55, steered ? 1.8 : 1, steered ? [4, 3] : [1.5, 2.5]);
    brush.path([brush.agents[agent], destination]);
    context.stroke();
    brush.ink(tint(scene, agent), 1, steered ? 2 : 1.2);
    brush.circle(destination, (steered ? 4 : 1.6) * dot);
    context.stroke();
  });

  brush.ink("load", 0.9, 2.6);
  scene.load?.forEach((share, agent) => {
    if (!share || !scene.agents[agent]) return;
    const [[x, y], radius] = [brush.agents[agent], 6 * dot + 2.4];
    context.moveTo(x, y - radius);
    context.arc(x, y, radius, -Math.PI / 2, 2 * Math.PI * share - Math.PI / 2);
  });
  context.stroke();

  const byTint = Map.groupBy([...brush.agents.keys()].filter((agent) => brush.agents[agent] && !brush.placeless.includes(agent)), (agent) =>
    scene.agents ? tint(scene, agent) : "muted",
  );
  for (const [name, agents] of byTint) {
    brush.ink(name, 1, 1.2 * dot);
    agents.forEach((agent) => brush.circle(brush.agents[agent], 5.4 * dot));
    context.fill();
    context.strokeStyle = colour("card");
    context.stroke();
  }
  brush.ink("ink");
  for (const [x, y] of brush.placeless.map((agent) => brush.agents[agent])) context.rect(x - 4.5, y - 4.5, 9, 9);
  context.fill();

  if (scene.count <= MOST_NUMBERED) {
    Object.assign(brush.ink("ink", 0.75), { font: "10px Roboto, sans-serif" });
    brush.agents.forEach((place, agent) => place && agent < scene.count && context.fillText(agent, place[0] + 7, place[1] - 6));
  }
  brush.ink("ink", 1, 1.5, [3, 2.5]);
  for (const agent of new Set([scene.chosen, ...scene.steering])) brush.agents[agent] && brush.circle(brush.agents[agent], 6 * dot + 6);
  context.stroke();
}
