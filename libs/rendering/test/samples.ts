import { createEmptyPreview, type Preview } from '#contracts';

function page(url: string, language: string, siteName: string, title: string, description: string): Preview {
  return { ...createEmptyPreview(url), language, siteName, title, description };
}

/** Invented pages, one for each script. */
// prettier-ignore
export const PAGES = {
  english: page('https://fieldnotes.example/ridge', 'en', 'Field Notes', 'Nine days on the high ridge', 'A walk from hut to hut, with one pack, a paper map and no signal at all.'),
  long: page('https://www.harbour.example/a', 'en', 'The Harbour Post', 'City council approves the long-delayed plan to reopen the old canal to boats, swimmers and herons', 'After eleven years of surveys, the first lock gate is due to be lifted into place this spring, and residents are already arguing about the name of the ferry.'),
  russian: page('https://пример.рф/', 'ru', 'Северный вестник', 'Как маяк на краю света пережил ещё одну зиму', 'Смотритель рассказывает о штормах, книгах и тишине.'),
  greek: page('https://nisi.example/', 'el', 'Το Νησί', 'Ένα καλοκαίρι χωρίς ρολόι στις μικρές Κυκλάδες', 'Πλοία, μονοπάτια και ψωμί από τον φούρνο του χωριού.'),
  vietnamese: page('https://bep.example/', 'vi', 'Bếp Nhà', 'Những buổi sáng ở Hà Nội bắt đầu bằng một bát phở', 'Nước dùng được ninh suốt đêm với quế, hồi và gừng nướng.'),
  korean: page('https://sanchaek.example/', 'ko', '산책일보', '서울에서 가장 조용한 골목을 찾아 떠난 일주일 동안의 느린 산책 기록', '지도에 없는 계단과 오래된 책방, 그리고 고양이들을 만났습니다.'),
  japanese: page('https://tabi.example/', 'ja', '旅の手帖', '直線のない町を歩く：「骨董市」と海辺の喫茶店をめぐる、ちょっと長い週末', '朝いちばんの列車に乗って、地図を持たずに出かけました。'),
  simplified: page('https://shan.example/', 'zh-CN', '山间笔记', '沿着古道一直走：骨子里的慢生活，从一杯清茶开始', '我们用七天时间，记录了十二个村庄的清晨与黄昏。'),
  traditional: page('https://dao.example/', 'zh-TW', '島嶼誌', '沿著海岸一直走：骨子裡的慢生活，從一杯清茶開始', '我們用七天時間，記錄了十二個漁村的清晨與黃昏。'),
  arabic: page('https://rihla.example/', 'ar', 'مجلة الرحلة', 'كيف غيّر نظام Linux حياة 250 طالبًا في قرية صغيرة على أطراف الصحراء؟', 'قصة مدرسة بدأت بحاسوب واحد (في عام 2019) وأصبحت مكتبة للجميع.'),
  hebrew: page('https://shvil.example/', 'he', 'השביל', 'GPS לא יעזור: 12 מסלולים במדבר שכדאי ללכת בהם לאט', 'מים, מפה וכובע, וכל השאר כבר יסתדר בדרך.'),
  thai: page('https://talad.example/', 'th', 'ตลาดเช้า', 'เดินเล่นในตลาดน้ำยามเช้าและชิมขนมไทยโบราณที่หาทานได้ยากในกรุงเทพมหานครทุกวันนี้', 'เรื่องเล่าจากแม่ค้าที่พายเรือขายของมานานกว่าสี่สิบปี'),
  hindi: page('https://yatra.example/', 'hi', 'यात्रा पत्रिका', 'पहाड़ों की छोटी रेलगाड़ी: खिड़की से दिखती ज़िंदगी के दृश्य', 'सौ सुरंगें, आठ सौ पुल और हर स्टेशन पर गर्म चाय।'),
  bengali: page('https://nodi.example/', 'bn', 'নদীর গল্প', 'বর্ষার দিনে নৌকায় সুন্দরবনের গ্রাম থেকে গ্রামে', 'জোয়ার, বৃষ্টি আর মাঝিদের গানের সঙ্গে সাত দিন।'),
  tamil: page('https://kadal.example/', 'ta', 'கடல் இதழ்', 'காவிரிக் கரையில் ஒரு காலை நடைப்பயணம்', 'கோயில்கள், வயல்கள், சூடான காபியுடன் ஒரு நாள்.'),
  emoji: page('https://launch.example/', 'en', 'Launch Log', 'We shipped! 🚀 👩🏽‍💻 👨‍👩‍👧‍👦 🇰🇷 ❤️ 1️⃣', 'Symbols too: ★ ✓ → ∑ ≠ ∞ ♞ ♫ ① € ₹ ™ © ☎ ⌘ 𝐁𝐨𝐥𝐝'),
  mixed: page('https://mix.example/', 'en', 'Mix', 'Tokyo 東京 Seoul 서울 👨‍👩‍👧‍👦 '.repeat(20), 'Averylongwordwithoutanybreak'.repeat(12)),
} satisfies Record<string, Preview>;
