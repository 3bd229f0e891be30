import { useEffect, useState } from "preact/hooks";

const narrow = matchMedia("(max-width: 760px)");
const isMobile = (): boolean => narrow.matches || new URLSearchParams(location.search).get("mobile") === "1";

/** Keeps the class on the page by which the styles know the phone layout. */
export function followWidth(): void {
  const update = (): unknown => document.documentElement.classList.toggle("mobile", isMobile());
  narrow.addEventListener("change", update);
  update();
}

export function useIsMobile(): boolean {
  const [value, setValue] = useState(isMobile);
  useEffect(() => {
    const update = (): void => setValue(isMobile());
    narrow.addEventListener("change", update);
    return () => narrow.removeEventListener("change", update);
  }, []);
  return value;
}
