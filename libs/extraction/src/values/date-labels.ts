export const MODIFIED_LABEL =
  /updated?|modified|edited|revised|reviewed|aktualisier|geändert|änderung|bearbeitet|\bstand\b|mise? à jour|modifi[éc]|actualiza|atualiza|aggiorna|bijgewerkt|gewijzigd|uppdaterad|oppdatert|opdateret|päivitetty|güncelle|diperbarui|aktualiz|обновлен|оновлен|수정|업데이트|更新/i;
export const PUBLISHED_LABEL =
  /publi(?:sh|é|c|z|k)|posted|written|veröffentlicht|geschrieben|erstellt|verfasst|datum|pubblicat|geplaatst|опубликован|입력|등록|작성|发布|發布|投稿|公開/i;
/** Labels of dates that belong to the page's subject and not to the page. */
export const SUBJECT_DATE_LABEL =
  /(?<!\p{L})(?:born|birth\w*|died|death|founded|established|deadline|geboren|geburt\w*|gestorben|gegründet|née?|naissance|décès|nacimiento|nacid[oa]|nascimento|nascita|nat[oa] il|urodzon[ya]|родил\p{L}+|рождения|умер\p{L}*)(?!\p{L})|[*†] ?\d|출생|사망|生年月日|生誕|出生|逝世/iu;
/** Labels of the date on which a product, a film or a record came out. */
export const RELEASE_LABEL =
  /release ?date|date of release|released(?! by)|(?:initial|original|first|theatrical) release|launch date|air ?date|first (?:aired|available)|in (?:theaters|cinemas)|erscheinungs(?:datum|termin)|kinostart|date de (?:sortie|parution)|fecha de (?:estreno|lanzamiento)|data d[ei] (?:uscita|lançamento|estreia)|data (?:premiery|wydania)|releasedatum|verschijningsdatum|дата (?:выхода|релиза)|発売日|上映日期|上市(?:时间|日期)|개봉일?|출시일|발매일/i;
/** Types of schema.org whose `datePublished` is their release, not the publication of the page about them. */
export const RELEASED_TYPE =
  /(?:^|[/:])(?:Product(?:Group)?|Book|Movie|TVSeries|VideoGame|Music(?:Album|Recording|Release)|[A-Za-z]{3,8}Application)$/;
