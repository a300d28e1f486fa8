import { join } from 'node:path';
import { projectRoot } from '../../../scripts/programs.js';

// These addresses exist only inside the guest's own network namespace.
export const HOST_ADDRESS = '192.168.77.1';
export const NODE_ADDRESS = '192.168.77.2';
export const POD_NETWORK = '10.244.0.0/24';
export const IMPORT_PORT = 5000;
export const PAUSE_IMAGE = 'localhost/pause:1';

export const cache = process.env.CLUSTER_CACHE_DIRECTORY ?? join(projectRoot, '.cache/cluster');
/** The guest's files, before they are packed into a disk. */
export const guestRoot = join(cache, 'root');
export const archives = join(cache, 'images');
export const consoleLog = join(cache, 'console.log');
