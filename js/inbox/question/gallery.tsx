// A question's images, and a viewer with zoom, pinch and swipe.
import { useId, useRef, useState } from "preact/hooks";

import type { QuestionImage } from "../generated";
import { useImage } from "../hooks";
import { Dialog } from "../parts/dialog";
import { Icon, type IconName } from "../parts/icon";
import { closeLayer, isLayerOpen, openLayer } from "../router";

const MOST_ZOOM = 8;
const STEP = 1.5;
const SWIPE_PIXELS = 60;
const FITTED = { scale: 1, x: 0, y: 0 };

export function Gallery({ images }: { images: QuestionImage[] }) {
  const [shown, setShown] = useState(0);
  const layer = `viewer ${useId()}`;
  function open(at: number) {
    setShown(at);
    openLayer(layer);
  }
  return (
    <div class="gallery">
      {images.map((image, at) => (
        <figure key={at}>
          <button type="button" onClick={() => open(at)}>
            <Picture image={image} />
          </button>
          {image.caption && <figcaption>{image.caption}</figcaption>}
        </figure>
      ))}
      {isLayerOpen(layer) && images[shown] && (
        <Viewer images={images} at={shown} onShow={setShown} onClose={() => closeLayer(layer)} />
      )}
    </div>
  );
}

function Picture({ image, transform }: { image: QuestionImage; transform?: string }) {
  const url = useImage(image.imageId);
  if (!url)
    return (
      <span class="quiet">
        {url === null ? "Image unavailable: " : ""}
        {image.alt}
      </span>
    );
  return <img src={url} alt={image.alt} draggable={false} style={{ transform }} />;
}

function Viewer({
  images,
  at,
  onShow,
  onClose,
}: {
  images: QuestionImage[];
  at: number;
  onShow(at: number): void;
  onClose(): void;
}) {
  const image = images[at]!;
  const [view, setView] = useState(FITTED);
  const stage = useRef<HTMLDivElement>(null);
  const pointers = useRef(new Map<number, PointerEvent>());
  const swipeStart = useRef<number | undefined>(undefined);

  function turn(step: number) {
    setView(FITTED);
    onShow((at + step + images.length) % images.length);
  }

  /** Keeps the point under `focus` in its place, and the image on the stage. */
  function move(factor: number, focus?: { clientX: number; clientY: number }, [dx, dy] = [0, 0]) {
    const { left, top, width, height } = stage.current!.getBoundingClientRect();
    const picture = stage.current!.querySelector("img");
    const [fx, fy] = focus
      ? [focus.clientX - left - width / 2, focus.clientY - top - height / 2]
      : [0, 0];
    // A tall screenshot is fitted so small that the usual limit would leave it unreadable.
    const deepest = Math.max(
      MOST_ZOOM,
      picture ? (2 * picture.naturalWidth) / (picture.offsetWidth || 1) : 0,
    );
    setView((before) => {
      const scale = Math.min(Math.max(before.scale * factor, 1), deepest);
      const shift = (from: number, point: number, by: number, size: number, room: number) => {
        const most = Math.max((size * scale - room) / 2, 0);
        return Math.min(
          Math.max(point - ((point - from) * scale) / before.scale + by, -most),
          most,
        );
      };
      return {
        scale,
        x: shift(before.x, fx, dx, picture?.offsetWidth ?? 0, width),
        y: shift(before.y, fy, dy, picture?.offsetHeight ?? 0, height),
      };
    });
  }

  function onPointerDown(event: PointerEvent) {
    stage.current!.setPointerCapture(event.pointerId);
    pointers.current.set(event.pointerId, event);
    swipeStart.current =
      pointers.current.size === 1 && view.scale === 1 ? event.clientX : undefined;
  }

  function onPointerMove(event: PointerEvent) {
    const last = pointers.current.get(event.pointerId);
    if (!last) return;
    pointers.current.set(event.pointerId, event);
    const other = [...pointers.current.values()].find((one) => one !== event);
    if (!other)
      return move(1, undefined, [event.clientX - last.clientX, event.clientY - last.clientY]);
    const apart = (one: PointerEvent) =>
      Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    move(apart(event) / apart(last), other);
  }

  function onPointerUp(event: PointerEvent) {
    if (!pointers.current.delete(event.pointerId)) return;
    const distance = (swipeStart.current ?? event.clientX) - event.clientX;
    if (event.type === "pointerup" && Math.abs(distance) > SWIPE_PIXELS) turn(Math.sign(distance));
  }

  function onKeyDown(event: KeyboardEvent) {
    const [across = 0, down = 0] =
      { ArrowLeft: [-1], ArrowRight: [1], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
    const factor = { "+": STEP, "=": STEP, "-": 1 / STEP, "0": 0 }[event.key];
    if (factor !== undefined) move(factor);
    else if (view.scale > 1) move(1, undefined, [-80 * across, -80 * down]);
    else if (across) turn(across);
  }

  const tool = (label: string, icon: IconName, onClick: () => void) => (
    <button type="button" class="plain square" aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
  const tools = (
    <>
      {tool("Zoom out", "minus", () => move(1 / STEP))}
      <output aria-label="Zoom">{Math.round(view.scale * 100)}%</output>
      {tool("Zoom in", "plus", () => move(STEP))}
    </>
  );
  return (
    <Dialog
      class="viewer"
      title={`Image ${at + 1} of ${images.length}`}
      tools={tools}
      onClose={onClose}
      onKeyDown={onKeyDown}
    >
      <div
        ref={stage}
        class="stage"
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
        onPointerUp={onPointerUp}
        onPointerCancel={onPointerUp}
        onDblClick={(event) => move(view.scale > 1 ? 0 : STEP * 2, event)}
        onWheel={(event) => {
          event.preventDefault();
          move(Math.exp(-event.deltaY / 300), event);
        }}
      >
        <Picture
          image={image}
          transform={`translate(${view.x}px, ${view.y}px) scale(${view.scale})`}
        />
      </div>
      <div class="viewer-foot">
        {images.length > 1 && tool("Previous image", "back", () => turn(-1))}
        <p>{image.caption ?? image.alt}</p>
        {images.length > 1 && tool("Next image", "forward", () => turn(1))}
      </div>
    </Dialog>
  );
}
