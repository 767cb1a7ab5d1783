import { useEffect, useRef } from 'react';

/** Keeps a scrolling box at its end as its content grows, unless the reader has scrolled up. */
export function useFollow() {
  const ref = useRef<HTMLDivElement>(null);
  const follows = useRef(true);

  useEffect(() => {
    const box = ref.current!;
    let top = 0;
    const onScroll = () => {
      if (box.scrollHeight - box.scrollTop - box.clientHeight < 4) follows.current = true;
      else if (box.scrollTop < top) follows.current = false;
      top = box.scrollTop;
    };
    const sizes = new ResizeObserver(() => {
      // The reader may have scrolled in this very frame.
      onScroll();
      if (follows.current) box.scrollTop = box.scrollHeight;
      top = box.scrollTop;
    });
    sizes.observe(box);
    sizes.observe(box.firstElementChild!);
    box.addEventListener('scroll', onScroll);
    return () => {
      sizes.disconnect();
      box.removeEventListener('scroll', onScroll);
    };
  }, []);

  const toEnd = () => {
    follows.current = true;
    ref.current!.scrollTop = ref.current!.scrollHeight;
  };
  return { ref, toEnd };
}
