import type { SiteKind } from './sample-path.ts';

export interface SampleArticle {
  language: string;
  siteName: string;
  title: string;
  description: string;
  author: string;
  /** The index of the scene in the icon and in the photo without a barcode. */
  scene: number;
}

const RIDGE: SampleArticle = {
  language: 'en',
  siteName: 'Ridgeline Journal',
  title: 'Six ridges before breakfast: walking the high route at dawn',
  description: 'We left the hut at four with one lamp and a flask of tea. By sunrise the whole range lay below us.',
  author: 'Mara Lindqvist',
  scene: 0,
};

const SLOW: SampleArticle = {
  language: 'en',
  siteName: 'The Slow Post',
  title: 'Worth the wait: a week in a valley with no signal',
  description: 'The mail comes on Thursdays, if the pass is open. Nobody here thinks that is late.',
  author: 'Tomas Okafor',
  scene: 2,
};

export const SAMPLE_ARTICLES: Record<Exclude<SiteKind, 'dead'>, SampleArticle> = {
  fast: RIDGE,
  slow: SLOW,
  drip: SLOW,
  korean: {
    language: 'ko',
    siteName: '산과 바람',
    title: '새벽 능선을 따라 걷는 가을 산행 안내 🍂',
    description: '해가 뜨기 전에 출발하면 구름 위로 겹겹이 이어진 산줄기를 만날 수 있습니다.',
    author: '김하늘',
    scene: 1,
  },
  cjk: {
    language: 'ja',
    siteName: '山岳紀行',
    title:
      '夜明けの稜線を越えて、雲海に浮かぶ峰々と紅葉の渓谷を巡る七日間の縦走記録：装備、食料、天候判断、避難小屋、水場、温泉、郷土料理まで徹底解説する完全保存版',
    description:
      '標高三千メートルの岩稜帯では、風向きと気圧の変化を読む力が欠かせません。初雪の便りが届く前に歩いた行程を、地図と写真で詳しく振り返ります。',
    author: '高橋 葵',
    scene: 2,
  },
  'no-picture': {
    language: 'en',
    siteName: 'Plain Notes',
    title: 'Why a queue beats a bigger pool of workers',
    description: 'Adding workers only moves the cliff. A short essay on waiting, and on who should pay for it.',
    author: 'Ines Duarte',
    scene: 1,
  },
};
