import { convertFileListToFileUIParts, type FileUIPart } from 'ai';

const LONGEST_SIDE = 1600;
const SMALL_BYTES = 300_000;

/** Shrinks a large photo, which models refuse and which every load of the chat would carry. */
export async function readPhoto(files: FileList): Promise<FileUIPart> {
  const file = files[0]!;
  // It rejects if the file is no picture, and turns a photo the right way up.
  const image = await createImageBitmap(file);
  if (file.size < SMALL_BYTES && /^image\/(png|jpeg)$/.test(file.type))
    return (await convertFileListToFileUIParts(files))[0]!;

  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = document.createElement('canvas');
  canvas.width = Math.ceil(image.width * scale);
  canvas.height = Math.ceil(image.height * scale);
  const context = canvas.getContext('2d')!;
  // JPEG has no transparency, and would make it black.
  context.fillStyle = 'white';
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  const url = canvas.toDataURL('image/jpeg', 0.8);
  return { type: 'file', mediaType: 'image/jpeg', filename: file.name, url };
}
