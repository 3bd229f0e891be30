/** The image formats that every vision model takes, and every browser shows. */
const IMAGE_TYPES = new Map([
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".gif", "image/gif"],
  [".webp", "image/webp"],
]);

export const imageTypeOf = (path: string): string | undefined =>
  IMAGE_TYPES.get(path.slice(path.lastIndexOf(".")).toLowerCase());
