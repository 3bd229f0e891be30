import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const MARGIN_PX = 1200;

/** Draws its content only near the visible part of the pane, and holds its place otherwise. */
export function WhenVisible({ estimate, draw }: { estimate: number; draw(): ComponentChildren }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState<number | undefined>(estimate);
  useLayoutEffect(() => {
    const block = element.current as HTMLDivElement;
    const observer = new IntersectionObserver(
      (entries) => {
        const { isIntersecting, boundingClientRect } = entries.at(-1) as IntersectionObserverEntry;
        if (isIntersecting) setHeight(undefined);
        else if (!block.contains(document.activeElement)) setHeight(boundingClientRect.height);
      },
      { root: block.closest(".pane"), rootMargin: `${MARGIN_PX}px 0px` },
    );
    observer.observe(block);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={element} style={{ height }}>
      {height === undefined && draw()}
    </div>
  );
}
