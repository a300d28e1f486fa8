import { join } from 'node:path';

export const getDatabasePath = (directory: string) => join(directory, 'linkcard.sqlite');
export const getReservePath = (directory: string) => join(directory, 'linkcard.reserve');
