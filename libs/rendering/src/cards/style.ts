import type { Properties } from 'csstype';

export type Style = Properties<string | number>;
