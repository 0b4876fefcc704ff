// The camera, which is on for no longer than a signal lasts.

import { make } from "./dom.js";

const CAUSES = {
  NotAllowedError: "The browser may not use the camera. Allow it for this page, and try again.",
  NotFoundError: "No camera was found. Connect one, or choose a photo.",
};
const BUSY = "The camera could not be started. Another program may be using it.";
const INSECURE = "Browsers offer the camera only on this machine's own address, or over HTTPS.";

/** Resolves to a playing video, or to null if `signal` aborts while the camera opens. */
export async function openCamera(signal) {
  if (!navigator.mediaDevices) throw new Error(INSECURE);
  const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? BUSY);
  });
  const stop = () => {
    for (const track of stream.getTracks()) track.stop();
  };
  if (signal.aborted) {
    stop();
    return null;
  }
  signal.addEventListener("abort", stop);
  const video = make("video", {
    srcObject: stream,
    muted: true,
    playsInline: true,
    autoplay: true,
  });
  await video.play();
  return signal.aborted ? null : video;
}

/** What the camera sees now, as a JPEG. */
export function snapshot(video) {
  if (!video.srcObject.active) throw new Error("The camera was disconnected.");
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
}
