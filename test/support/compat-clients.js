// Bundled for Chromium by compat-clients.spec.ts.
import EditorJS from '@editorjs/editorjs';
import LinkTool from '@editorjs/link';
import Microlink from '@microlink/react';
import { createElement } from 'react';
import { createRoot } from 'react-dom/client';

globalThis.mountEditor = async (config) => {
  const data = { blocks: [{ type: 'link', data: {} }] };
  globalThis.editor = new EditorJS({ holder: 'root', tools: { link: { class: LinkTool, config } }, data });
  await globalThis.editor.isReady;
};

globalThis.mountMicrolink = (props) =>
  createRoot(globalThis.document.getElementById('root')).render(createElement(Microlink, props));
