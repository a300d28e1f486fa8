import { Injectable } from '@nestjs/common';
import { FILE_EXTENSIONS } from '#contracts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { LastAccessTracker } from '../card-store/last-access-tracker.ts';
import { isId } from '../database/random-id.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { type Image, ImageRepository } from './image.repository.ts';

/** An icon can belong to any number of cards. */
const MAX_CHECKED_CARDS = 100;

@Injectable()
export class ImagesService {
  /** For each cached image, a card that permitted it when it was last served. */
  private readonly permittingCardIds = new WeakMap<Image, string>();

  constructor(
    private readonly images: ImageRepository,
    private readonly cards: CardRepository,
    private readonly serializer: CardSerializer,
    private readonly blocklist: BlocklistService,
    private readonly lastAccess: LastAccessTracker,
  ) {}

  /** @param fileName the image's hash and extension */
  async get(fileName: string): Promise<Image> {
    const hash = fileName.slice(0, 32);
    const image = isId(hash) ? await this.images.find(hash) : undefined;
    const exists = image && fileName === `${hash}.${FILE_EXTENSIONS[image.format]}`;
    if (!exists || !(this.blocklist.isEmpty || (await this.isPermitted(image)))) {
      throw new ProblemException('not_found', 'There is no such image.');
    }
    this.lastAccess.recordImageAccess(hash);
    return image;
  }

  /** True if the image belongs to a card that did not get it from a blocked host. */
  private async isPermitted(image: Image): Promise<boolean> {
    await this.blocklist.ensureLoaded();
    const isPermittedBy = async (cardId: string) => {
      const card = await this.cards.findById(cardId);
      if (!card) return false;
      const blocked = this.serializer.getBlockedParts(card);
      return !blocked.page && !(card.icon_hash === image.hash ? blocked.icon : blocked.image);
    };
    const knownId = this.permittingCardIds.get(image);
    if (knownId && (await isPermittedBy(knownId))) return true;
    for (const cardId of await this.images.findCardIds(image.hash, MAX_CHECKED_CARDS)) {
      if (!(await isPermittedBy(cardId))) continue;
      this.permittingCardIds.set(image, cardId);
      return true;
    }
    return false;
  }
}
