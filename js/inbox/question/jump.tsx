import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";

import { Icon } from "../parts/icon";

/** Shown while a long question keeps its options out of view. */
export function JumpToOptions({ options }: { options: RefObject<HTMLElement | null> }) {
  const [isInView, setIsInView] = useState(true);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setIsInView(seen.at(-1)!.isIntersecting));
    if (options.current) observer.observe(options.current);
    return () => observer.disconnect();
  }, []);
  if (isInView) return null;
  return (
    <button type="button" class="plain jump" onClick={() => options.current?.scrollIntoView()}>
      Options
      <Icon name="down" />
    </button>
  );
}
